// The loop around a method's passes. It alone decides, and by the true residual.
//
// Each pass starts from the residual of x, scaled by a power of two to a norm of about 1, and gives
// a correction. So the scale of b does not matter, a drifted recurrence is mended by the next pass,
// and x takes only what has turned out finite.
#pragma once

#include "solvers/passes.hpp"

namespace kiln::detail {

template <class T>
class KILN_API Solving {
 public:
  Solving(SolveMethod method, std::unique_ptr<System<T>> system, const SolveOptions& options,
          LinearMap<T> preconditioner);

  /// `check_in` is called every so often, and may throw to end the solve.
  SolveResult solve(View<const T> b, View<T> x, const std::function<void()>& check_in = {});

 private:
  void check_vectors(View<const T> b, View<const T> x) const;
  void sum_squares(View<const T> x, skeleton::Squares& to);
  /// Leaves the residual of x in r, and waits.
  skeleton::Progress measure(View<const T> b, View<const T> x);
  skeleton::Progress measure_start(View<const T> b, View<const T> x);
  skeleton::Progress run_pass(View<const T> b, View<const T> x, double norm, double goal,
                              bool may_give_up, std::int64_t done);
  void extend_history(SolveResult& result, double factor) const;
  SolveStatus improve(View<const T> b, View<T> x, double b_norm, SolveResult& result);

  SolveMethod method_;
  SolveOptions options_;
  Workspace<T> work_;
  Preconditioning<T> preconditioning_;
  DeviceVec<double> history_;
  Passes<T> passes_;
};

}  // namespace kiln::detail
