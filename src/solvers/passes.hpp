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

  /// Puts a pass on the queue, after the `first` so many iterations of the solve. With
  /// `may_give_up`, it can end before it has halted.
  void run(std::int64_t first, bool may_give_up);
  /// No later one does.
  void never_give_up() { resident_.reset(); }

  /// Each solve with CG or MINRES probes its matrix's symmetry at most once, and a quick one not at
  /// all.
  void begin_solve() { owes_probe_ = needs_symmetry_; }
  bool owes_probe() const { return owes_probe_; }
  void probe_once();

 private:
  void iterate();
  bool abandons(skeleton::Progress now);
  /// Each queues a leg of the pass, after so many iterations, and gives its length.
  std::int64_t leg_on_device(std::int64_t first, std::int64_t done);
  std::int64_t leg_on_host(std::int64_t done);

  Workspace<T>& work_;
  Preconditioning<T>& preconditioning_;
  skeleton::History history_;
  std::int64_t cycle_;  ///< The most iterations of a pass.
  bool needs_symmetry_;
  bool restarts_;
  bool owes_probe_ = false;
  std::unique_ptr<Method<T>> method_;
  std::optional<ResidentCg> resident_;
  std::optional<Graph> round_;
  std::int64_t revision_ = 0;  ///< Of the operators that it holds.
};

}  // namespace kiln::detail
