// The messages of the solvers, and the checks of their arguments. A check throws for what a caller
// has got wrong.
#pragma once

#include <kiln/solve.hpp>

#include "ranks/ranks.hpp"

namespace kiln::detail {

const char* message_of(SolveStatus status);

void check_options(SolveMethod method, const SolveOptions& options);
/// Collective. Ranks that differ in any of these would take different steps.
void check_agreement(Ranks& ranks, const Range& form, SolveMethod method,
                     const SolveOptions& options, bool has_own_preconditioner);

/// What an error calls a function, the operator that it applies, and its two vectors.
struct CallNames {
  const char* caller = "solve";
  const char* owner = "system";
  const char* input = "b";
  const char* output = "x";
};

/// Both must have the operator's size and device, and be separate.
void check_vectors(std::size_t rows, Device device, const Range& input, const Range& output,
                   const CallNames& names = {});

}  // namespace kiln::detail
