// The two ways to find a level's interpolation P. Ties are broken by a hash of the index, so that
// the levels are the same on every run, back end and count of ranks. Both give nothing if P would
// fill in.
//
// A has one window for its rows and columns, and its diagonal is an array of that window.
#pragma once

#include "ranks/collectives.hpp"
#include "solvers/preconditioners/factors.hpp"

namespace kiln::detail::multigrid {

std::optional<SplitCsr> classical_interpolation(const SplitCsr& a, View<const double> diagonal);

/// The vectors that smoothed aggregation keeps on every level.
struct Modes {
  std::optional<DeviceVec<double>> block;  ///< The rank's rows. Without it, one constant mode.
  int count;
  int node_size;                  ///< The adjacent unknowns that stay together.
  bool has_whole_blocks = false;  ///< The matrix couples all unknowns of two nodes, or none.

  /// Those of the interpolation.
  Runs runs() const { return {count, has_whole_blocks ? node_size : 1}; }
};

/// It replaces the modes by those of the next level. No node may straddle two ranks, and A's window
/// must hold whole nodes.
std::optional<SplitCsr> aggregated_interpolation(const SplitCsr& a, View<const double> diagonal,
                                                 Modes& modes);

/// Whether most rows of a scalar equation are symmetric, with coefficients that vary slowly.
/// Aggregation then loses nothing on the finest level, and leaves far less for the next.
bool suits_aggregation(const SplitCsr& a, View<const double> diagonal);

/// One constant for each unknown of a node.
Modes constant_modes(const Window& rows, int node_size);

/// Runs `round(number, last_open_round)` from 1 on, until one leaves no point undecided. Later
/// rounds change nothing, so a GPU that works alone is asked only after every few.
template <class Round>
void until_decided(const Window& points, Round round) {
  const Device device = points.device();
  const int batch = device != Device::cpu() && points.ranks().is_alone() ? 4 : 1;
  DeviceScalar<abi::u32> last_open_round(device);
  abi::u32 number = 0;
  do {
    for (int k = 0; k < batch; ++k) round(++number, last_open_round.data());
  } while (on_any(points.ranks(), last_open_round.to_host() == number));
}

}  // namespace kiln::detail::multigrid
