// A sparse matrix as a `System`. Each operation is a row on the rank's own columns, which the
// border then amends.
#include "kiln_internal_patterns.hpp"
#include "ranks/matrix_steps.hpp"
#include "runtime/functions.hpp"
#include "solvers/system.hpp"

namespace kiln::detail {
namespace {

template <class T>
class MatrixSystem final : public System<T> {
 public:
  explicit MatrixSystem(SharedMatrix<T> matrix)
      : System<T>(matrix->rows().count(), matrix->device(), matrix->rows().ranks()),
        matrix_(std::move(matrix)),
        own_(matrix_->own().argument()),
        outside_(matrix_->outside()) {
    if (matrix_->rows() != matrix_->cols().split())
      fail("a solver needs a square matrix, not one of ", matrix_->rows().total(), " by ",
           matrix_->cols().split().total());
  }

  bool is_recordable() const override { return outside_ == nullptr; }
  void update() override {
    if (matrix_->own().is_gone())
      fail("this Solver's matrix has been replaced or destroyed; make a new Solver");
  }
  void apply(Queue& queue, View<const T> x, View<T> y) override { matrix_->multiply(queue, x, y); }

  void multiply_with_dots(Queue& queue, View<const T> x, View<const T> u, View<T> y,
                          View<double> dots) override {
    // Where rows are long the vectors cost little, and the fused kernel's fewer threads cost more:
    // an iteration of CG on a mesh takes 163 us for 153.
    const MatrixOperand& a = operand_of(own_);
    if (a.is_hll() && this->device() != Device::cpu() && !a.layout.fits_l2 &&
        a.entries >= 12 * a.rows)
      return System<T>::multiply_with_dots(queue, x, u, y, dots);
    static const Kernel& kernel = row("product_and_dots", "csr_balanced");
    const View<const T> ghosts = matrix_->exchange(
        queue, x, [&] { run(queue, kernel, {own_, x, u, y, dots.at(0), dots.at(1)}); });
    if (ghosts.empty()) return;
    matrix_->multiply_border(queue, ghosts);
    kiln_internal::amended_dots(queue, outside_->part, outside_->rows, y, u, dots.at(0), dots.at(1),
                                dots.at(0), dots.at(1));
    matrix_->add_border_part(queue, y);
  }

  bool multiply_wide(Queue& queue, View<const T> x, View<double> y) override {
    const Kernel& kernel = row("wide_product", "any_layout");
    const View<const T> ghosts =
        matrix_->exchange(queue, x, [&] { run(queue, kernel, {own_, x, y}); });
    if (ghosts.empty()) return true;
    auto part = DeviceVec<double>::uninitialized(outside_->rows.size(), this->device());
    run(queue, kernel, {outside_->border.argument(), ghosts, part});
    run_step(
        queue_on(&queue, this->device(), "solve"), part.size(),
        skeleton::AddBorderPart<double>{part.data(), outside_->rows.data(), 1, nullptr, y.data()});
    return true;
  }

  void diagonal(Queue& queue, View<T> d) override {
    static const Kernel& kernel = row("diagonal", "any_layout");
    run(queue, kernel, {own_, d});
  }

  void dominant_diagonal(Queue& queue, View<const T> d, View<T> weights) override {
    static const Kernel& kernel = row("dominant_diagonal", "any_layout");
    const View<const T> ghosts =
        matrix_->exchange(queue, d, [&] { run(queue, kernel, {own_, d, d, weights}); });
    if (ghosts.empty()) return;
    auto at_rows = DeviceVec<T>::uninitialized(outside_->rows.size(), this->device());
    gather(queue, d.data(), outside_->rows.data(), at_rows.view());
    run(queue, kernel, {outside_->border.argument(), at_rows, ghosts, outside_->part});
    matrix_->add_border_part(queue, weights);
  }

  void schur_diagonal(Queue& queue, View<const T> d, View<T> estimates) override {
    const Kernel& kernel = row("schur_diagonal", "any_layout");
    const View<const T> ghosts =
        matrix_->exchange(queue, d, [&] { run(queue, kernel, {own_, d, true, estimates}); });
    if (ghosts.empty()) return;
    run(queue, kernel, {outside_->border.argument(), ghosts, false, outside_->part});
    matrix_->add_border_part(queue, estimates);
  }

  const SharedMatrix<T>& split_matrix() const override { return matrix_; }
  const MatrixOperand* matrix() const override {
    return outside_ == nullptr ? &operand_of(own_) : nullptr;
  }

 private:
  static const Kernel& row(const char* name, const char* variant) {
    return own_kernel(text_of(name, "_", type_of<T>, "_", variant));
  }

  SharedMatrix<T> matrix_;
  Argument own_;
  typename SplitMatrix<T>::Outside* outside_;
};

}  // namespace

template <class T>
std::unique_ptr<System<T>> system_of(SharedMatrix<T> matrix) {
  return std::make_unique<MatrixSystem<T>>(std::move(matrix));
}

template std::unique_ptr<System<float>> system_of(SharedMatrix<float>);
template std::unique_ptr<System<double>> system_of(SharedMatrix<double>);

}  // namespace kiln::detail
