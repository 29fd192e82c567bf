#pragma once

#include <variant>

#include "runtime/fail.hpp"
#include "solvers/solving.hpp"

namespace kiln::detail {

/// A solver in the type of its matrix, for the front ends that learn types at run time.
class AnySolver {
 public:
  AnySolver(SolveMethod method, const Argument& matrix, const SolveOptions& options) {
    if (operand_of(matrix).type == Type::f32) start<float>(method, matrix, options);
    else start<double>(method, matrix, options);
  }

  SolveResult solve(const Range& b, const Range& x, const std::function<void()>& check_in = {}) {
    return std::visit(
        [&]<class T>(const std::unique_ptr<Solving<T>>& solving) {
          return solving->solve(typed<T>(b, "b"), typed<T>(x, "x"), check_in);
        },
        solving_);
  }

 private:
  template <class T>
  void start(SolveMethod method, const Argument& matrix, const SolveOptions& options) {
    solving_ = std::make_unique<Solving<T>>(method, system_of<T>(matrix), options, nullptr);
  }

  template <class T>
  static View<T> typed(const Range& range, const char* name) {
    if (range.type != type_of<T>)
      fail("solve: '", name, "' must be ", type_of<T>, ", not ", range.type);
    return {static_cast<T*>(range.data), range.size, range.device};
  }

  std::variant<std::unique_ptr<Solving<float>>, std::unique_ptr<Solving<double>>> solving_;
};

}  // namespace kiln::detail
