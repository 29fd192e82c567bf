// A matrix across ranks as a `System`, which is all that the solvers of one process need.
#include <kiln/dispatch.hpp>

#include "mpi/matrix.hpp"
#include "ranks/collectives.hpp"
#include "runtime/functions.hpp"
#include "solvers/solving.hpp"

namespace kiln::detail {
namespace {

template <class T>
class SplitSystem final : public System<T> {
 public:
  explicit SplitSystem(SplitMatrix<T>& matrix)
      : System<T>(matrix.own.rows(), matrix.own.device()),
        matrix_(matrix),
        own_(system_of<T>(matrix.own)) {}

  void apply(Queue& queue, View<const T> x, View<T> y) override { matrix_.multiply(queue, x, y); }

  void multiply_with_dots(Queue& queue, View<const T> x, View<const T> u, View<T> y,
                          View<double> dots) override {
    const View<const T> ghosts =
        matrix_.exchange(queue, x, [&] { own_->multiply_with_dots(queue, x, u, y, dots); });
    if (ghosts.empty()) return;
    matrix_.multiply_border(queue, ghosts);
    static const Kernel& amend = own_kernel(text_of("amended_dots_", type_of<T>));
    run(queue, amend,
        {matrix_.border_part, matrix_.border_rows, y, u, dots.at(0), dots.at(1), dots.at(0),
         dots.at(1)});
    matrix_.add_border_part(queue, y);
  }

  bool multiply_wide(Queue& queue, View<const T> x, View<double> y) override {
    const View<const T> ghosts =
        matrix_.exchange(queue, x, [&] { own_->multiply_wide(queue, x, y); });
    auto part = DeviceVec<double>::uninitialized(matrix_.border.rows(), this->device());
    run(queue, own_kernel("wide_product_f32_any_layout"), {matrix_.border, ghosts, part});
    add_at(queue, std::as_const(part).view(), matrix_.border_rows.data(), y.data());
    return true;
  }

  void add_up(Queue& queue, View<double> sums) override {
    if (this->device() == Device::cpu())
      return detail::add_up<double>(*matrix_.ranks, {sums.data(), sums.size()});
    const std::size_t bytes = sums.size() * sizeof(double);
    if (!pinned_ || pinned_->bytes() < bytes) {
      queue.wait();
      pinned_.emplace(bytes, this->device(), Parcel::Place::host);
    }
    const View<double> on_host(reinterpret_cast<double*>(pinned_->data()), sums.size(),
                               this->device());
    gather(queue, sums.data(), nullptr, on_host);
    queue.wait();
    detail::add_up<double>(*matrix_.ranks, {on_host.data(), on_host.size()});
    gather(queue, on_host.data(), nullptr, sums);
  }

  /// The matrix never changes, so it is searched once.
  void diagonal(Queue& queue, View<T> d) override {
    if (!diagonal_) diagonal_ = matrix_.own.diagonal();
    d.copy_from(queue, *diagonal_);
  }

  void dominant_diagonal(Queue& queue, View<const T> d, View<T> weights) override {
    const View<const T> ghosts =
        matrix_.exchange(queue, d, [&] { own_->dominant_diagonal(queue, d, weights); });
    auto at_rows = DeviceVec<T>::uninitialized(matrix_.border.rows(), this->device());
    gather(queue, d.data(), matrix_.border_rows.data(), at_rows.view());
    static const Kernel& weigh =
        own_kernel(text_of("dominant_diagonal_", type_of<T>, "_any_layout"));
    run(queue, weigh, {matrix_.border, at_rows, ghosts, matrix_.border_part});
    matrix_.add_border_part(queue, weights);
  }

  void schur_diagonal(Queue& queue, View<const T> d, View<T> estimates) override {
    const View<const T> ghosts =
        matrix_.exchange(queue, d, [&] { own_->schur_diagonal(queue, d, estimates); });
    run(queue, own_kernel(text_of("schur_diagonal_", type_of<T>, "_any_layout")),
        {matrix_.border, ghosts, matrix_.border_part});
    matrix_.add_border_part(queue, estimates);
  }

  const Argument& whole_matrix() const override {
    fail("across ranks, the preconditioner is Jacobi's, Chebyshev's or your own");
  }

 private:
  SplitMatrix<T>& matrix_;
  std::unique_ptr<System<T>> own_;
  std::optional<DeviceVec<T>> diagonal_;
  std::optional<Parcel> pinned_;
};

std::string described(SolveMethod method, const SolveOptions& options, bool has_function) {
  return text_of("method ", int(method), ", rtol ", options.rtol, " (bits ", bits_of(options.rtol),
                 "), max_iterations ", options.max_iterations, ", preconditioner ",
                 has_function ? "of the caller's" : text_of(int(options.preconditioner)),
                 ", restart ", options.restart, ", degree ", options.degree, ", one_reduction ",
                 int(options.one_reduction), ", keep_last ", int(options.keep_last), ", atol ",
                 options.atol, " (bits ", bits_of(options.atol), ")");
}

}  // namespace
}  // namespace kiln::detail

namespace kiln::mpi {

/// One rank has nobody to wait for, so its iterations can loop on the device.
template <class T>
Solver<T>::Solver(SolveMethod method, const SparseMatrix<T>& matrix, const SolveOptions& options,
                  const OperatorArgument<T>& preconditioner)
    : matrix_(matrix) {
  using namespace detail;
  SplitMatrix<T>& split = SplitMatrix<T>::of(matrix);
  Ranks& ranks = *split.ranks;
  ranks.together([&] {
    if (matrix.rows() != matrix.cols())
      fail("a solver needs a square matrix, not one of ", matrix.rows(), " by ", matrix.cols());
    if (options.nullspace.range.size > 0 && ranks.size() > 1)
      fail("across ranks, a solver takes no nullspace");
    require_same(ranks, "a solver's options", described(method, options, bool(preconditioner)));
    state_ = std::make_unique<Solving<T>>(
        method,
        ranks.size() == 1 ? system_of<T>(split.own) : std::make_unique<SplitSystem<T>>(split),
        options, preconditioner);
  });
}

template <class T>
Solver<T>::Solver(Solver&& other) noexcept = default;
template <class T>
Solver<T>& Solver<T>::operator=(Solver&& other) noexcept = default;
template <class T>
Solver<T>::~Solver() = default;

template <class T>
SolveResult Solver<T>::solve(View<const T> b, View<T> x) {
  SolveResult result;
  detail::SplitMatrix<T>::of(matrix_).ranks->together(
      [&] { result = detail::alive(state_.get(), "Solver").solve(b, x); });
  return result;
}

template class Solver<float>;
template class Solver<double>;

}  // namespace kiln::mpi
