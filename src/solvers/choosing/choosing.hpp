#pragma once

#include "solvers/choosing/attempts.hpp"
#include "solvers/workspace.hpp"

namespace kiln::detail {

/// `kiln::solve`, but it only says so if it has not converged.
template <class T>
KILN_API SolveResult solve_by_choice(SharedMatrix<T> matrix, View<const T> b, View<T> x,
                                     const SolveOptions& options, const Wishes& wishes,
                                     const SolveHooks& hooks = {});

/// `kiln::solve`.
template <class T>
KILN_API SolveResult solve_or_throw(SharedMatrix<T> matrix, View<const T> b, View<T> x,
                                    const SolveOptions& options, const SolveHooks& hooks = {});

}  // namespace kiln::detail
