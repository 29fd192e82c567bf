// The two ways to find a level's interpolation P. Ties are broken by a hash of the index, so that
// the levels are the same on every run and back end. Both give nothing if P would fill in.
#pragma once

#include "algebra/product/plan.hpp"
#include "solvers/preconditioners/factors.hpp"

namespace kiln::detail::multigrid {

std::optional<Entries> classical_interpolation(const Entries& a, View<const double> diagonal);

/// The vectors that smoothed aggregation keeps on every level.
struct Modes {
  DeviceVec<double> block;  ///< Row-major. If it is empty, the one mode is constant.
  int count;
  int node_size;                  ///< The adjacent unknowns that stay together.
  bool has_whole_blocks = false;  ///< The matrix couples all unknowns of two nodes, or none.

  /// Those of the interpolation.
  Runs runs() const { return {count, has_whole_blocks ? node_size : 1}; }
};

/// It replaces the modes by those of the next level.
std::optional<Entries> aggregated_interpolation(const Entries& a, View<const double> diagonal,
                                                Modes& modes);

/// Whether most rows of a scalar equation are symmetric, with coefficients that vary slowly.
/// Aggregation then loses nothing on the finest level, and leaves far less for the next.
bool suits_aggregation(const Entries& a, View<const double> diagonal);

/// One constant for each unknown of a node.
Modes constant_modes(std::size_t rows, int node_size, Device device);

/// Runs `round(number, last_open_round)` from 1 on, until one leaves no point undecided. Later
/// rounds change nothing, so a GPU is asked only after every few.
template <class Round>
void until_decided(Device device, Round round) {
  const int batch = device == Device::cpu() ? 1 : 4;
  DeviceScalar<abi::u32> last_open_round(device);
  abi::u32 number = 0;
  do {
    for (int k = 0; k < batch; ++k) round(++number, last_open_round.data());
  } while (last_open_round.to_host() == number);
}

}  // namespace kiln::detail::multigrid
