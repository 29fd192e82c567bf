// Which ways to try on a matrix, in which order, and for how long. It depends on the matrix and the
// kind of device alone, so it is the same on every run.
#pragma once

#include <optional>

#include "solvers/choosing/survey.hpp"
#include "solvers/outlook.hpp"

namespace kiln::detail {

struct Attempt {
  SolveMethod method;
  Preconditioner preconditioner;
  skeleton::Outlook outlook{};
};

/// What the caller has fixed.
struct Wishes {
  std::optional<SolveMethod> method{};
  std::optional<Preconditioner> preconditioner{};
  bool has_modes = false;  ///< A near null space is given, so the smooth errors are many.
  double digits = 8;       ///< By which the residual must fall.
};

std::vector<Attempt> attempts_for(const Traits& traits, const Wishes& wishes);

}  // namespace kiln::detail
