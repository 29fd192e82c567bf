#include "solvers/system.hpp"

#include "kiln_internal_patterns.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

[[noreturn]] void refuse_entries() {
  fail(
      "kiln's preconditioners read the entries of a SparseMatrix; with an operator of your own, "
      "pass a preconditioner of your own");
}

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
  OperatorSystem(std::shared_ptr<Operator<T>> given, std::shared_ptr<Ranks> ranks)
      : System<T>(given->size(), given->device(), std::move(ranks)), given_(std::move(given)) {}

  void apply(Queue& queue, View<const T> x, View<T> y) override { given_->apply(queue, x, y); }
  void update() override { given_->update(); }
  bool is_recordable() const override {
    return this->ranks().is_alone() && given_->is_recordable();
  }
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
void System<T>::schur_diagonal(Queue& /*queue*/, View<const T> /*d*/, View<T> /*estimates*/) {
  refuse_entries();
}

template <class T>
const SharedMatrix<T>& System<T>::split_matrix() const {
  refuse_entries();
}

template <class T>
std::unique_ptr<System<T>> system_of(std::shared_ptr<Operator<T>> multiply,
                                     std::shared_ptr<Ranks> ranks) {
  if (!multiply) fail("the solver's operator is an empty function");
  return std::make_unique<OperatorSystem<T>>(std::move(multiply), std::move(ranks));
}

template <class T>
std::shared_ptr<Operator<T>> operator_of(OperatorArgument<T> given, std::size_t size,
                                         Device device) {
  if (given.function)
    return std::make_shared<FunctionOperator<T>>(std::move(given.function), size, device);
  if (!given) return nullptr;
  if (given.borrowed->size() != size || given.borrowed->device() != device)
    fail("the Operator has ", given.borrowed->size(), " rows on ", given.borrowed->device(),
         ", but the system has ", size, " on ", device);
  return {given.borrowed, [](Operator<T>* /*borrowed*/) {}};
}

#define KILN_INSTANTIATE(T)                                                   \
  template class System<T>;                                                   \
  template std::unique_ptr<System<T>> system_of(std::shared_ptr<Operator<T>>, \
                                                std::shared_ptr<Ranks>);      \
  template std::shared_ptr<Operator<T>> operator_of(OperatorArgument<T>, std::size_t, Device);
KILN_INSTANTIATE(float)
KILN_INSTANTIATE(double)
#undef KILN_INSTANTIATE

}  // namespace kiln::detail
