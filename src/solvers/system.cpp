#include "solvers/system.hpp"

#include "kiln_internal_patterns.hpp"
#include "runtime/fail.hpp"
#include "runtime/functions.hpp"

namespace kiln::detail {
namespace {

[[noreturn]] void refuse_entries() {
  fail(
      "kiln's preconditioners read the entries of a SparseMatrix; with an operator of your own, "
      "pass a preconditioner of your own");
}

/// It holds the matrix's state, which stays where it is when a SparseMatrix is moved.
template <class T>
class MatrixSystem final : public System<T> {
 public:
  explicit MatrixSystem(const Argument& matrix)
      : System<T>(operand_of(matrix).rows, Access::raw(matrix).range.device),
        matrix_(matrix),
        life_(operand_of(matrix).life) {
    if (const std::size_t cols = operand_of(matrix).cols; cols != this->size())
      fail("a solver needs a square matrix, not one of ", this->size(), " by ", cols);
  }

  bool is_recordable() const override { return true; }
  void update() override {
    if (life_.expired())
      fail("this Solver's matrix has been replaced or destroyed; make a new Solver");
  }
  void apply(Queue& queue, View<const T> x, View<T> y) override {
    static const Kernel& kernel = row("spmv", "csr_balanced");
    run(queue, kernel, {matrix_, x, y, T{1}, T{0}});
  }
  void multiply_with_dots(Queue& queue, View<const T> x, View<const T> u, View<T> y,
                          View<double> dots) override {
    // Where rows are long the vectors cost little, and the fused kernel's fewer threads cost more:
    // an iteration of CG on a mesh takes 163 us for 153.
    const MatrixOperand& a = *matrix();
    if (a.is_hll() && this->device() != Device::cpu() && !a.layout.fits_l2 &&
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
  void schur_diagonal(Queue& queue, View<const T> d, View<T> estimates) override {
    run(queue, row("schur_diagonal", "any_layout"), {matrix_, d, estimates});
  }
  const Argument& whole_matrix() const override { return matrix_; }
  const MatrixOperand* matrix() const override { return &operand_of(matrix_); }

 private:
  static const Kernel& row(const char* name, const char* variant) {
    return own_kernel(text_of(name, "_", type_of<T>, "_", variant));
  }

  Argument matrix_;
  std::weak_ptr<const void> life_;
};

template <class T>
class FunctionOperator final : public Operator<T> {
 public:
  FunctionOperator(LinearMap<T> function, std::size_t size, Device device)
      : Operator<T>(size, device), function_(std::move(function)) {}
  void apply(Queue& queue, View<const T> x, View<T> y) override { function_(queue, x, y); }

 private:
  LinearMap<T> function_;
};

template <class T>
class OperatorSystem final : public System<T> {
 public:
  explicit OperatorSystem(std::shared_ptr<Operator<T>> given)
      : System<T>(given->size(), given->device()), given_(std::move(given)) {}

  void apply(Queue& queue, View<const T> x, View<T> y) override { given_->apply(queue, x, y); }
  void update() override { given_->update(); }
  bool is_recordable() const override { return given_->is_recordable(); }
  std::int64_t revision() const override { return given_->revision(); }

 private:
  std::shared_ptr<Operator<T>> given_;
};

}  // namespace

template <class T>
void System<T>::multiply_with_dots(Queue& queue, View<const T> x, View<const T> u, View<T> y,
                                   View<double> dots) {
  this->apply(queue, x, y);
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
void System<T>::schur_diagonal(Queue& /*queue*/, View<const T> /*d*/, View<T> /*estimates*/) {
  refuse_entries();
}

template <class T>
const Argument& System<T>::whole_matrix() const {
  refuse_entries();
}

template <class T>
std::unique_ptr<System<T>> system_of(std::shared_ptr<Operator<T>> multiply) {
  if (!multiply) fail("the solver's operator is an empty function");
  return std::make_unique<OperatorSystem<T>>(std::move(multiply));
}

template <class T>
std::shared_ptr<Operator<T>> operator_of(OperatorArgument<T> given, std::size_t size,
                                         Device device) {
  if (given.function)
    return std::make_shared<FunctionOperator<T>>(std::move(given.function), size, device);
  if (!given) return nullptr;
  if (given.borrowed->size() != size || given.borrowed->device() != device)
    fail("the preconditioner has ", given.borrowed->size(), " rows on ", given.borrowed->device(),
         ", but the system has ", size, " on ", device);
  return {given.borrowed, [](Operator<T>* /*borrowed*/) {}};
}

#define KILN_INSTANTIATE(T)                                                    \
  template class System<T>;                                                    \
  template std::unique_ptr<System<T>> system_of(const Argument&);              \
  template std::unique_ptr<System<T>> system_of(std::shared_ptr<Operator<T>>); \
  template std::shared_ptr<Operator<T>> operator_of(OperatorArgument<T>, std::size_t, Device);
KILN_INSTANTIATE(float)
KILN_INSTANTIATE(double)

}  // namespace kiln::detail
