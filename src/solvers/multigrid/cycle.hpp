// The levels of a hierarchy, as its cycle needs them.
#pragma once

#include "solvers/preconditioners/block_inverses.hpp"

namespace kiln::detail::multigrid {

/// S is the type of the levels.
template <class S>
struct Level {
  /// To and from the next level: R is the transpose of P.
  struct Transfer {
    SplitMatrix<S> p, r;
  };

  Level(SharedMatrix<S> matrix, DeviceVec<S> smoother_weights);

  /// Collective.
  MultigridLevel described() const;

  SharedMatrix<S> a;
  DeviceVec<S> weights;
  std::optional<Transfer> transfer;
  DeviceVec<S> b, x, spare;
};

template <class S>
struct Cycle {
  /// Puts on the queue the solution of about A x = b, on this level and those below it.
  void run(Queue& queue, std::size_t depth, View<const S> b, View<S> x);

  std::vector<Level<S>> levels;
  std::optional<BlockInverses> inverse;  ///< Of the last level, unless coarsening ended early.
};

}  // namespace kiln::detail::multigrid
