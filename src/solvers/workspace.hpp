// What the methods, their preconditioner and the loop around them share.
#pragma once

#include <kiln/device_vec.hpp>

#include "runtime/queue_state.hpp"
#include "solvers/progress.hpp"
#include "solvers/system.hpp"

namespace kiln::detail {

/// What a front end may ask of one solve. Either function may throw to end it.
struct SolveHooks {
  std::function<void()> check_in{};  ///< Called every so often.
  /// Called with the iterate, or with none for GMRES, and the method's own relative residual.
  std::function<void(const Range& x, double residual)> after_iteration{};
  /// The host looks at each iteration, so that no operator is applied once the solve has halted.
  bool is_stepwise = false;
};

template <class T>
struct Workspace {
  explicit Workspace(std::unique_ptr<System<T>> given)
      : system(std::move(given)),
        queue(system->device()),
        memory(1, sizeof(skeleton::Progress), system->device()),
        progress(static_cast<skeleton::Progress*>(memory.data())),
        r(vector()),
        e(vector()) {}

  DeviceVec<T> vector() const {
    return DeviceVec<T>::uninitialized(system->size(), system->device());
  }
  QueueState& state() const { return Access::state(queue); }

  /// Members of `progress`, as arguments.
  template <class U>
  ScalarView<U> operator[](U skeleton::Progress::* member) const {
    return ScalarView<U>(&(progress->*member), system->device());
  }
  View<double> sums(double* first, std::size_t count) const {
    return {first, count, system->device()};
  }

  /// Calls `row(verdict...)`, with the arguments by which a method's row decides whether its
  /// iteration counts: the last of its scalars, and the first of its results.
  template <class Row>
  void with_verdict(Row row) const {
    using P = skeleton::Progress;
    const Workspace& at = *this;
    row(at[&P::rr], at[&P::goal], at[&P::done], at[&P::most], at[&P::halt], at[&P::least_rr],
        at[&P::least_at], at[&P::patience], at[&P::done], at[&P::halt], at[&P::goes],
        at[&P::least_rr], at[&P::least_at]);
  }

  std::unique_ptr<System<T>> system;
  Queue queue;
  Buffer memory;
  skeleton::Progress* progress;  ///< On the device.
  DeviceVec<T> r;                ///< At the start of a pass: the residual, scaled to about 1.
  DeviceVec<T> e;                ///< At its end: the solution of A e = r.
  SolveHooks hooks;
  std::function<void(double rr)> report;  ///< If set, it is called after each iteration.
  skeleton::Outlook outlook;
};

}  // namespace kiln::detail
