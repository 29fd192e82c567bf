#include "solvers/preconditioners/factors.hpp"

#include <cmath>

#include "families/spmv/host/choice.hpp"
#include "kiln_internal_patterns.hpp"
#include "ranks/collectives.hpp"
#include "solvers/preconditioners/steps.hpp"
#include "solvers/words.hpp"

namespace kiln::detail {
namespace {

/// The sum of the bits of a product with a random vector. A change of the values that it misses is
/// lost in rounding.
template <class T>
std::uint64_t fingerprint_of(SplitMatrix<T>& matrix) {
  const Device device = matrix.device();
  DeviceVec<T> product(matrix.rows().count(), 1, device);
  const DeviceVec<T> random = kiln_internal::random_multiples(product, 1);
  if (matrix.outside() == nullptr) {
    multiply_vector(nullptr, matrix.own().argument(), random.view(), product.view());
  } else {
    Queue queue(device);
    matrix.multiply(queue, random, product);
    queue.wait();
  }
  using Word = skeleton::Bits<T>;
  const View<const Word> words(reinterpret_cast<const Word*>(product.data()), product.size(),
                               device);
  return folded<Fold::sum, std::uint64_t>(matrix.ranks(), kiln_internal::wrapped_sum(words));
}

template <class T>
std::size_t side_of(const SplitMatrix<T>& matrix) {
  if (matrix.rows() != matrix.cols().split())
    fail("a preconditioner needs a square matrix, not one of ", matrix.rows().total(), " by ",
         matrix.cols().split().total());
  return matrix.rows().count();
}

}  // namespace

template <class T>
MatrixPreconditioner<T>::MatrixPreconditioner(SharedMatrix<T> matrix)
    : Operator<T>(side_of(*matrix), matrix->device()),
      matrix_(std::move(matrix)),
      fingerprint_(fingerprint_of(*matrix_)) {}

template <class T>
MatrixPreconditioner<T>::MatrixPreconditioner(MatrixPreconditioner&& other) noexcept = default;

template <class T>
MatrixPreconditioner<T>& MatrixPreconditioner<T>::operator=(MatrixPreconditioner&& other) noexcept {
  Operator<T>::operator=(other);
  matrix_ = other.matrix_;
  fingerprint_ = other.fingerprint_;
  set_factors(std::move(other.factors_));
  return *this;
}

template <class T>
MatrixPreconditioner<T>::~MatrixPreconditioner() = default;

template <class T>
void MatrixPreconditioner<T>::apply(Queue& queue, View<const T> r, View<T> z) {
  alive(matrix_.get(), "preconditioner").ranks().together([&] {
    check_vectors(this->size(), this->device(), r, z, {"apply", "preconditioner", "r", "z"});
    if (matrix()->rows().total() > 0) factors().apply(queue, r, z);
  });
}

template <class T>
void MatrixPreconditioner<T>::update() {
  matrix()->ranks().together([&] {
    const std::uint64_t now = fingerprint_of(*matrix_);
    if (now == fingerprint_) return;
    ++revision_;
    auto successor = factors().refresh(matrix_->entries());
    matrix_->ranks().agree();  // All ranks count the values as followed, or none does.
    if (successor) set_factors(std::move(successor));
    fingerprint_ = now;
  });
}

template <class T>
bool MatrixPreconditioner<T>::is_recordable() const {
  return alive(matrix_.get(), "preconditioner").ranks().is_alone();
}

template <class T>
Factors<T>& MatrixPreconditioner<T>::factors() const {
  return alive(factors_.get(), "preconditioner");
}

template <class T>
void MatrixPreconditioner<T>::set_factors(std::unique_ptr<Factors<T>> factors) {
  factors_ = std::move(factors);
  ++revision_;
}

template <class T>
const SharedMatrix<T>& MatrixPreconditioner<T>::matrix() const {
  if (alive(matrix_.get(), "preconditioner").own().is_gone())
    fail("this preconditioner's matrix has been replaced or destroyed; make a new preconditioner");
  return matrix_;
}

template class MatrixPreconditioner<float>;
template class MatrixPreconditioner<double>;

/// Rows of fixed unknowns may differ from their node's, so three places in four decide.
int node_size_of(const SplitCsr& a) {
  using skeleton::SampleNodes;
  constexpr int places = 64;
  if (a.total_rows() == 0) return 1;
  auto fitting = DeviceVec<abi::u32>::uninitialized(places, a.device());
  for_each_index(fitting.device(), places,
                 SampleNodes{rows_of(a.pattern()), a.rows->on_device(), abi::i64(a.total_rows()),
                             fitting.data()});
  std::vector<abi::u32> found = fitting.to_host();
  fold_elements<Fold::bit_or, abi::u32>(a.ranks(), found);
  for (int size = SampleNodes::largest; size > 1; --size) {
    const auto fits = [&](abi::u32 sizes) { return (sizes >> size & 1) != 0; };
    if (4 * std::ranges::count_if(found, fits) >= 3 * places) return size;
  }
  return 1;
}

Entries grouping(std::size_t rows, int size, Device device) {
  return filled<double>(DeviceVec<abi::i64>::uninitialized(rows + 1, device),
                        blocks_for(rows, size), rows, [&](skeleton::NewRows<double> to) {
                          for_each_index(device, rows + 1,
                                         skeleton::GroupRows{abi::i64(rows), size, to});
                        });
}

Block checked_block(Ranks& ranks, const Vectors& vectors, const char* name, std::size_t rows,
                    Device device) {
  const Range& given = vectors.range;
  if (given.size > 0 && (rows == 0 || given.size % rows != 0))
    fail("'", name, "' has ", given.size, " elements, which are no whole vectors of ", rows);
  const std::size_t count = folded<Fold::max>(ranks, rows > 0 ? given.size / rows : 0);
  if (given.size != count * rows)
    fail("'", name, "' has ", given.size / rows, " vectors, but ", count, " on another rank");
  if (given.size == 0) return {DeviceVec<double>(0, device), int(count)};
  const auto copy_of = [&]<class U>(const U* data) {
    return DeviceVec<U>(View<const U>(data, given.size, given.device), device);
  };
  DeviceVec<double> block =
      given.type == Type::f64
          ? copy_of(static_cast<const double*>(given.data))
          : converted<double, float>(copy_of(static_cast<const float*>(given.data)).view());
  if (!std::isfinite(kiln_internal::largest_magnitude(block)))
    fail("'", name, "' holds a NaN or an infinity");
  return {std::move(block), int(count)};
}

}  // namespace kiln::detail
