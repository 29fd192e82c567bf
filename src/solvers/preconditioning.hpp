#pragma once

#include "solvers/workspace.hpp"

namespace kiln::detail {

/// A solver's preconditioner M. The methods' rows apply a diagonal one as they go. Any other is an
/// Operator, and leaves the rows a diagonal of ones.
template <class T>
class Preconditioning {
 public:
  Preconditioning(Workspace<T>& work, SolveMethod method, const SolveOptions& options,
                  OperatorArgument<T> own);

  /// Reads the matrix as it is now, and counts `Progress::bad_divisors`.
  void prepare();
  /// Gives Jacobi's preconditioner other divisors for the zeros of the diagonal. False for any
  /// other.
  bool replace_zeros();

  bool is_diagonal() const { return !general_; }
  bool is_jacobi() const { return kind_ == Preconditioner::jacobi; }
  /// Whether it costs no more than a few products.
  bool is_cheap() const { return is_diagonal() || kind_ == Preconditioner::chebyshev; }
  /// Null if it is diagonal.
  const Operator<T>* general() const { return general_.get(); }
  /// Null unless it is one.
  Multigrid<T>* multigrid() const { return dynamic_cast<Multigrid<T>*>(general_.get()); }
  View<const T> diagonal() const { return diagonal_; }
  View<const T> inverse() const { return is_jacobi() ? inverse_ : diagonal_; }

  /// z = M r. The two are separate.
  void apply(View<const T> r, View<T> z);

 private:
  void invert_diagonal();

  Workspace<T>& work_;
  Preconditioner kind_;
  bool is_positive_;  ///< A diagonal loses its signs, as MINRES needs.
  std::shared_ptr<Operator<T>> general_;
  DeviceVec<T> diagonal_, inverse_;
};

}  // namespace kiln::detail
