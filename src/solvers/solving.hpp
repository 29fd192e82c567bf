// The loop around a method's passes. It alone decides, and by the true residual.
//
// Each pass starts from the residual of x, scaled by a power of two to a norm of about 1, and gives
// a correction. So the scale of b does not matter, a drifted recurrence is mended by the next pass,
// and x takes only what has turned out better. A pass that ends far above its best residual is run
// again up to that iteration, with the same bits. So no iterate need be kept on the way.
#pragma once

#include "solvers/null_space.hpp"
#include "solvers/passes.hpp"
#include "solvers/words.hpp"

namespace kiln::detail {

template <class T>
class KILN_API Solving {
 public:
  Solving(SolveMethod method, std::unique_ptr<System<T>> system, const SolveOptions& options,
          OperatorArgument<T> preconditioner);

  SolveResult solve(View<const T> b, View<T> x, const SolveHooks& hooks = {});

  /// For the later solves, in place of the options: no more iterations than those had. One that the
  /// outlook gives up ends as if its iterations had run out.
  void aim_at(double rtol, std::int64_t max_iterations, const skeleton::Outlook& outlook);

 private:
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
  void report_iterations(View<const T> x, double scale, double b_norm);
  SolveStatus improve(View<const T> b, View<T> x, double b_norm, std::int64_t most,
                      SolveResult& result);
  SolveStatus improve_by_multigrid(Multigrid<T>& multigrid, View<const T> b, View<T> x,
                                   double b_norm, SolveResult& result);

  SolveMethod method_;
  SolveOptions options_;
  Workspace<T> work_;
  Preconditioning<T> preconditioning_;
  NullSpace<T> null_space_;
  DeviceVec<double> history_;
  double tolerance_ = 0;  ///< Of this solve, relative to b.
  skeleton::Outlook outlook_;
  double fresh_gain_ = 0;  ///< The digits that an iteration last gained with fresh multigrid.
  std::int64_t patience_ = skeleton::endless_patience;
  Passes<T> passes_;
};

}  // namespace kiln::detail
