#pragma once

#include "solvers/preconditioners/factors.hpp"

namespace kiln::detail {

/// An orthonormal basis of the vectors that a matrix is known to take to zero.
template <class T>
class NullSpace {
 public:
  NullSpace() = default;
  /// A vector that depends on the earlier ones is left out.
  NullSpace(Queue& queue, const Vectors& vectors, std::size_t size);

  bool empty() const { return basis_.empty(); }
  /// Takes the null space's part out of x.
  void remove_from(Queue& queue, View<T> x);

 private:
  std::vector<DeviceVec<T>> basis_;
  DeviceVec<double> dots_;
};

}  // namespace kiln::detail
