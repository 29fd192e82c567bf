#pragma once

#include "solvers/workspace.hpp"

namespace kiln::detail {

/// The methods' rows apply a diagonal as they go. Any other preconditioner is a call of its own,
/// and leaves the rows a diagonal of ones.
template <class T>
class Preconditioning {
 public:
  Preconditioning(Workspace<T>& work, const SolveOptions& options, LinearMap<T> own);

  /// Reads the matrix as it is now, and counts `Progress::bad_divisors`.
  void prepare();

  bool is_callers() const { return static_cast<bool>(own_); }
  bool is_diagonal() const { return !own_ && kind_ != Preconditioner::chebyshev; }
  bool is_jacobi() const { return kind_ == Preconditioner::jacobi; }
  View<const T> diagonal() const { return diagonal_; }
  View<const T> inverse() const { return is_jacobi() ? inverse_ : diagonal_; }

  /// z is separate from r.
  void apply(View<const T> r, View<T> z);

 private:
  void apply_chebyshev(View<const T> r, View<T> z);

  Workspace<T>& work_;
  Preconditioner kind_;
  int degree_;
  LinearMap<T> own_;
  DeviceVec<T> diagonal_, inverse_, step_, product_;
};

}  // namespace kiln::detail
