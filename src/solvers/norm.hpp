#pragma once

#include "kiln_internal_patterns.hpp"
#include "ranks/collectives.hpp"

namespace kiln::detail {

/// Collective. The squared Euclidean norm of the vector that the ranks' shares make up.
template <class T>
double squared_norm(Ranks& ranks, View<const T> share) {
  return folded<Fold::sum, double>(ranks, kiln_internal::dots(share, share).yy);
}

}  // namespace kiln::detail
