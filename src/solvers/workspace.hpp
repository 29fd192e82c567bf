// What the methods, their preconditioner and the loop around them share.
#pragma once

#include <kiln/device_vec.hpp>

#include "runtime/queue_state.hpp"
#include "solvers/progress.hpp"
#include "solvers/system.hpp"

namespace kiln::detail {

template <class T>
struct Workspace {
  explicit Workspace(std::unique_ptr<System<T>> given)
      : system(std::move(given)),
        queue(system->device),
        memory(1, sizeof(skeleton::Progress), system->device),
        progress(static_cast<skeleton::Progress*>(memory.data())),
        r(vector()),
        e(vector()) {}

  DeviceVec<T> vector() const { return DeviceVec<T>::uninitialized(system->size, system->device); }
  QueueState& state() const { return Access::state(queue); }

  /// Members of `progress`, as arguments.
  template <class U>
  ScalarView<U> operator[](U skeleton::Progress::* member) const {
    return ScalarView<U>(&(progress->*member), system->device);
  }
  View<double> sums(double* first, std::size_t count) const {
    return {first, count, system->device};
  }

  std::unique_ptr<System<T>> system;
  Queue queue;
  Buffer memory;
  skeleton::Progress* progress;  ///< On the device.
  DeviceVec<T> r;                ///< At the start of a pass: the residual, scaled to about 1.
  DeviceVec<T> e;                ///< At its end: the solution of A e = r.
  std::function<void()> check_in;
};

}  // namespace kiln::detail
