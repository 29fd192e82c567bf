// A search in global memory by several lanes. Each step is a round trip, so it pays to look at many
// places in one.
#pragma once

#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// As `BinarySearch`. The `Lanes` aligned lanes of a team call with the same arguments.
template <int Lanes>
struct TeamSearch {
  template <class Holds>
  KILN_FN i64 operator()(i64 low, i64 high, Holds holds) const {
    const u32 team = (all_lanes >> (32 - Lanes)) << (lane_id() & -Lanes);
    while (low < high) {
      const i64 step = u64(high - low) / (Lanes + 1) + 1;
      const i64 probe = low + (lane_id() % Lanes + 1) * step - 1;
      low += __popc(__ballot_sync(team, probe < high && holds(probe)) & team) * step;
      high = lesser(high, low + step - 1);
    }
    return low;
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
