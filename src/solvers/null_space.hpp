#pragma once

#include "solvers/system.hpp"

namespace kiln::detail {

/// An orthonormal basis of the vectors that a matrix is known to take to zero.
template <class T>
class NullSpace {
 public:
  /// A vector that depends on the earlier ones is left out.
  NullSpace(System<T>& system, Queue& queue, const Vectors& vectors);

  bool empty() const { return basis_.empty(); }
  /// Takes the null space's part out of x.
  void remove_from(Queue& queue, View<T> x);

 private:
  System<T>& system_;
  std::vector<DeviceVec<T>> basis_;
  DeviceVec<double> dots_;
};

}  // namespace kiln::detail
