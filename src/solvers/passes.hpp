#pragma once

#include "solvers/method.hpp"
#include "solvers/resident/plan.hpp"

namespace kiln::detail {

/// Runs the passes of a method, in the quickest way that its system and device allow.
template <class T>
class Passes {
 public:
  Passes(SolveMethod method, Workspace<T>& work, Preconditioning<T>& preconditioning,
         const SolveOptions& options, skeleton::History history);

  /// Puts a pass on the queue. With `may_give_up`, it can end before it has halted.
  void run(bool may_give_up);
  /// No later one does.
  void never_give_up() { resident_.reset(); }

 private:
  void iterate();
  void loop_on_device();
  void loop_on_host();
  bool goes_on();

  Workspace<T>& work_;
  Preconditioning<T>& preconditioning_;
  skeleton::History history_;
  std::int64_t cycle_;  ///< The most iterations of a pass.
  std::unique_ptr<Method<T>> method_;
  std::optional<ResidentCg> resident_;
  std::optional<Graph> round_;
};

}  // namespace kiln::detail
