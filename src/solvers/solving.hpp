// The loop around a method's passes. It alone decides, and by the true residual.
//
// Each pass starts from the residual of x, scaled by a power of two to a norm of about 1, and gives
// a correction. So the scale of b does not matter, a drifted recurrence is mended by the next pass,
// and x takes only what has turned out better. A pass that ends far above its best residual is run
// again up to that iteration, with the same bits. So no iterate need be kept on the way.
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
  void form_residual(View<const T> b, View<const T> x);
  /// What a pass is to do. Its norms are absolute, and its counts are of the whole solve.
  struct Task {
    double norm;
    double goal;
    bool may_give_up;
    std::int64_t done;
    std::int64_t most;
  };
  skeleton::Progress run_pass(View<const T> b, View<const T> x, const Task& task);
  double return_to_best(View<const T> b, View<const T> x, Task task, const skeleton::Progress& end);
  bool is_unsymmetric(View<const T> b, View<const T> x);
  void extend_history(SolveResult& result, double factor) const;
  SolveStatus improve(View<const T> b, View<T> x, double b_norm, SolveResult& result);

  SolveMethod method_;
  SolveOptions options_;
  Workspace<T> work_;
  Preconditioning<T> preconditioning_;
  DeviceVec<double> history_;
  std::int64_t patience_ = skeleton::endless_patience;
  Passes<T> passes_;
};

}  // namespace kiln::detail
