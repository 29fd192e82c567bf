// Solves in the type of the matrix, for the front ends that learn types at run time.
#pragma once

#include <variant>

#include "runtime/fail.hpp"
#include "solvers/choosing/choosing.hpp"
#include "solvers/solving.hpp"

namespace kiln::detail {

template <class T>
View<T> typed_view(const Range& range, const char* name) {
  if (range.type != type_of<T>) fail("'", name, "' must be ", type_of<T>, ", not ", range.type);
  return {static_cast<T*>(range.data), range.size, range.device};
}

/// Calls `f.operator()<T>()` for that float type.
template <class F>
auto with_float_type(Type type, F f) {
  return type == Type::f32 ? f.template operator()<float>() : f.template operator()<double>();
}

/// An Operator of either type, or none.
using AnyOperator = std::variant<std::monostate, std::shared_ptr<Operator<float>>,
                                 std::shared_ptr<Operator<double>>>;

using AnyMatrix = std::variant<SharedMatrix<float>, SharedMatrix<double>>;

/// It borrows a matrix that this process has to itself.
inline AnyMatrix any_matrix(const Argument& matrix) {
  return with_float_type(operand_of(matrix).type,
                         [&]<class T>() -> AnyMatrix { return borrowed_alone<T>(matrix); });
}

using UntypedMap = std::function<void(Queue& queue, const Range& x, const Range& y)>;

inline AnyOperator any_operator(const UntypedMap& map, Type type, std::size_t size, Device device) {
  return with_float_type(type, [&]<class T>() -> AnyOperator {
    return operator_of<T>([map](Queue& queue, View<const T> x, View<T> y) { map(queue, x, y); },
                          size, device);
  });
}

class AnySolver {
 public:
  AnySolver(SolveMethod method, const AnyMatrix& matrix, const SolveOptions& options,
            AnyOperator preconditioner = {})
      : preconditioner_(std::move(preconditioner)) {
    std::visit([&](const auto& typed) { start(method, system_of(typed), options); }, matrix);
  }
  AnySolver(SolveMethod method, const AnyOperator& multiply, const SolveOptions& options,
            AnyOperator preconditioner, const std::shared_ptr<Ranks>& ranks = Ranks::alone())
      : preconditioner_(std::move(preconditioner)) {
    if (multiply.index() == 1) start(method, system_of(std::get<1>(multiply), ranks), options);
    else start(method, system_of(std::get<2>(multiply), ranks), options);
  }

  SolveResult solve(const Range& b, const Range& x, const SolveHooks& hooks = {}) {
    return std::visit(
        [&]<class T>(const std::unique_ptr<Solving<T>>& solving) {
          return solving->solve(typed_view<T>(b, "b"), typed_view<T>(x, "x"), hooks);
        },
        solving_);
  }

 private:
  template <class T>
  void start(SolveMethod method, std::unique_ptr<System<T>> system, const SolveOptions& options) {
    OperatorArgument<T> own;
    if (const auto* given = std::get_if<std::shared_ptr<Operator<T>>>(&preconditioner_))
      own = **given;
    else if (preconditioner_.index() != 0)
      fail("the preconditioner must be of ", type_of<T>, ", as the system is");
    solving_ = std::make_unique<Solving<T>>(method, std::move(system), options, own);
  }

  AnyOperator preconditioner_;
  std::variant<std::unique_ptr<Solving<float>>, std::unique_ptr<Solving<double>>> solving_;
};

/// `kiln::solve`.
inline SolveResult solve_any(const AnyMatrix& matrix, const Range& b, const Range& x,
                             const SolveOptions& options, const SolveHooks& hooks = {}) {
  const auto solve = [&]<class T>(const SharedMatrix<T>& typed) {
    return solve_or_throw<T>(typed, typed_view<T>(b, "b"), typed_view<T>(x, "x"), options, hooks);
  };
  return std::visit(solve, matrix);
}

}  // namespace kiln::detail
