#include "solvers/system.hpp"

#include "kiln_internal_patterns.hpp"
#include "runtime/fail.hpp"
#include "runtime/functions.hpp"

namespace kiln::detail {
namespace {

[[noreturn]] void refuse_entries() {
  fail(
      "Jacobi's and Chebyshev's preconditioners read the entries of a SparseMatrix; with an "
      "operator "
      "of your own, pass a preconditioner of your own");
}

/// It holds the matrix's state, which stays where it is when a SparseMatrix is moved.
template <class T>
class MatrixSystem final : public System<T> {
 public:
  explicit MatrixSystem(const Argument& matrix)
      : System<T>(operand_of(matrix).rows, Access::raw(matrix).range.device),
        matrix_(matrix),
        life_(operand_of(matrix).life) {
    if (const std::size_t cols = operand_of(matrix).cols; cols != this->size)
      fail("a solver needs a square matrix, not one of ", this->size, " by ", cols);
  }

  void check() const override {
    if (life_.expired())
      fail("this Solver's matrix has been replaced or destroyed; make a new Solver");
  }
  void multiply(Queue& queue, View<const T> x, View<T> y) override {
    static const Kernel& kernel = row("spmv", "csr_balanced");
    run(queue, kernel, {matrix_, x, y, T{1}, T{0}});
  }
  void multiply_with_dots(Queue& queue, View<const T> x, View<const T> u, View<T> y,
                          View<double> dots) override {
    // Where rows are long the vectors cost little, and the fused kernel's fewer threads cost more:
    // an iteration of CG on a mesh takes 163 us for 153.
    const MatrixOperand& a = *matrix();
    if (a.is_hll() && this->device != Device::cpu() && !a.layout.fits_l2 &&
        a.entries >= 12 * a.rows)
      return System<T>::multiply_with_dots(queue, x, u, y, dots);
    static const Kernel& kernel = row("product_and_dots", "csr_balanced");
    run(queue, kernel, {matrix_, x, u, y, dots.at(0), dots.at(1)});
  }
  bool multiply_wide(Queue& queue, View<const T> x, View<double> y) override {
    run(queue, row("wide_product", "any_layout"), {matrix_, x, y});
    return true;
  }
  void diagonal(Queue& queue, View<T> d) override {
    static const Kernel& kernel = row("diagonal", "any_layout");
    run(queue, kernel, {matrix_, d});
  }
  void dominant_diagonal(Queue& queue, View<const T> d, View<T> weights) override {
    static const Kernel& kernel = row("dominant_diagonal", "any_layout");
    run(queue, kernel, {matrix_, d, d, weights});
  }
  const MatrixOperand* matrix() const override { return &operand_of(matrix_); }

 private:
  static const Kernel& row(const char* name, const char* variant) {
    return own_kernel(text_of(name, "_", type_of<T>, "_", variant));
  }

  Argument matrix_;
  std::weak_ptr<const void> life_;
};

template <class T>
class MapSystem final : public System<T> {
 public:
  MapSystem(LinearMap<T> map, std::size_t size, Device device)
      : System<T>(size, device), map_(std::move(map)) {
    if (!map_) fail("the solver's operator is an empty function");
  }
  void multiply(Queue& queue, View<const T> x, View<T> y) override { map_(queue, x, y); }

 private:
  LinearMap<T> map_;
};

}  // namespace

template <class T>
void System<T>::multiply_with_dots(Queue& queue, View<const T> x, View<const T> u, View<T> y,
                                   View<double> dots) {
  multiply(queue, x, y);
  kiln_internal::dots(queue, y, u, dots.at(0), dots.at(1));
}

template <class T>
void System<T>::diagonal(Queue& /*queue*/, View<T> /*d*/) {
  refuse_entries();
}

template <class T>
void System<T>::dominant_diagonal(Queue& /*queue*/, View<const T> /*d*/, View<T> /*weights*/) {
  refuse_entries();
}

template <class T>
std::unique_ptr<System<T>> system_of(const Argument& matrix) {
  return std::make_unique<MatrixSystem<T>>(matrix);
}

template <class T>
std::unique_ptr<System<T>> system_of(LinearMap<T> multiply, std::size_t size, Device device) {
  return std::make_unique<MapSystem<T>>(std::move(multiply), size, device);
}

template class System<float>;
template class System<double>;
template std::unique_ptr<System<float>> system_of(const Argument&);
template std::unique_ptr<System<double>> system_of(const Argument&);
template std::unique_ptr<System<float>> system_of(LinearMap<float>, std::size_t, Device);
template std::unique_ptr<System<double>> system_of(LinearMap<double>, std::size_t, Device);

}  // namespace kiln::detail
