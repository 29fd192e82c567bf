// Finds out whether CG has been given an unsymmetric matrix.
#pragma once

#include "solvers/workspace.hpp"

namespace kiln::detail {

/// Takes y = A u and z = A y for a random u. Symmetry makes u · z equal to y · y, and if it is not,
/// `Progress::patience` becomes short. The host does not wait.
///
/// u is zero wherever the residual is. So the identity rows of fixed unknowns pass, with their
/// columns left in the matrix: CG never sees that asymmetry.
template <class T>
void probe_symmetry(Workspace<T>& work);

}  // namespace kiln::detail
