#pragma once

#include <functional>
#include <kiln/csr.hpp>

namespace kiln::detail {

/// Replaces b by the solution of A x = b.
using HostSolve = std::function<void(std::span<double> b)>;

/// By Eigen's supernodal LU. The columns are sorted. Empty if the matrix is singular.
HostSolve factored(CsrMatrix<double> a);

}  // namespace kiln::detail
