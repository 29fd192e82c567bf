#pragma once

#include <kiln/preconditioners.hpp>

namespace kiln::detail {

/// A complete LU factorisation with pivoting, on the host. As a preconditioner, it makes a method
/// refine its solution. It throws for a matrix that is too large, or singular.
template <class T>
class Lu : public MatrixPreconditioner<T> {
 public:
  explicit Lu(const Argument& matrix);

  bool is_recordable() const override { return false; }
};

}  // namespace kiln::detail
