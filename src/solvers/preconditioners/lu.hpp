#pragma once

#include <kiln/error.hpp>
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

/// All ranks throw it together, so they may catch it and go on.
class LuRefusal : public Error {
 public:
  using Error::Error;
};

/// Collective. Of the rank's own rows and columns.
template <class T>
std::shared_ptr<Lu<T>> lu_of_own_block(SplitMatrix<T>& matrix);

}  // namespace kiln::detail
