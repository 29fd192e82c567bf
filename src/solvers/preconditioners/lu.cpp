#include "solvers/preconditioners/lu.hpp"

#include "ranks/collectives.hpp"
#include "solvers/preconditioners/factors.hpp"
#include "solvers/preconditioners/host_lu.hpp"

namespace kiln::detail {
namespace {

/// A band's factors bound those that the pivoting and ordering give in practice.
void check_size(const CsrMatrix<double>& a) {
  constexpr double most_operations = 2e11;
  constexpr double most_entries = 1e8;
  double band = 1;
  for (std::size_t i = 0; i < a.rows; ++i) {
    for (auto e = a.row_offsets[i]; e < a.row_offsets[i + 1]; ++e)
      band = std::max(band, std::abs(double(i) - a.columns[e]));
  }
  if (const double entries = double(a.rows) * band;
      entries > most_entries || entries * band > most_operations)
    fail("a matrix of ", a.rows, " rows, with entries up to ", std::size_t(band),
         " from the diagonal, is too large for LU");
}

template <class T>
class CompleteFactors final : public Factors<T> {
 public:
  explicit CompleteFactors(const Entries& a) {
    CsrMatrix<double> csr = a.to_host();
    check_size(csr);
    if (csr.rows > 0) solve_ = factored(std::move(csr));
    if (!solve_ && a.rows() > 0) fail("LU met a pivot of zero, so the matrix is singular");
  }

  void apply(Queue& queue, View<const T> r, View<T> z) override {
    if (Access::state(queue).is_capturing()) fail("no graph can hold a solve with LU");
    const std::vector<T> given = r.to_host();
    std::vector<double> wide(given.begin(), given.end());
    solve_(wide);
    z.copy_from_host(std::vector<T>(wide.begin(), wide.end()));
  }

  std::unique_ptr<Factors<T>> refresh(SplitCsr a) override {
    return std::make_unique<CompleteFactors>(a.local);
  }

 private:
  HostSolve solve_;
};

}  // namespace

template <class T>
Lu<T>::Lu(const Argument& matrix) : MatrixPreconditioner<T>(borrowed_alone<T>(matrix)) {
  this->set_factors(std::make_unique<CompleteFactors<T>>(this->matrix()->entries().local));
}

template <class T>
std::shared_ptr<Lu<T>> lu_of_own_block(SplitMatrix<T>& matrix) {
  std::shared_ptr<Lu<T>> lu;
  std::string cause;
  try {
    lu = std::make_shared<Lu<T>>(matrix.own().argument());
  } catch (const Error& error) {
    cause = error.what();
  }
  Ranks& ranks = matrix.ranks();
  const int teller = folded<Fold::min>(ranks, lu ? ranks.size() : ranks.rank());
  if (teller == ranks.size()) return lu;
  if (ranks.rank() != teller) cause.clear();
  cause.resize(folded<Fold::max>(ranks, cause.size()));
  fold_elements<Fold::bit_or, char>(ranks, cause);
  throw LuRefusal(cause);
}

template std::shared_ptr<Lu<float>> lu_of_own_block(SplitMatrix<float>&);
template std::shared_ptr<Lu<double>> lu_of_own_block(SplitMatrix<double>&);
template class Lu<float>;
template class Lu<double>;

}  // namespace kiln::detail
