// Ranks a block's keys by one digit. Each warp counts in a row of its own, and takes its keys in
// their order, so equal digits keep that order.
#pragma once

#include "families/sort/key.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The lanes of this warp that hold the same digit. Eight votes are faster than `match.any`.
KILN_FN u32 lanes_with(u32 digit) {
  u32 same = all_lanes;
  KILN_UNROLL
  for (int bit = 0; bit < 8; ++bit) {
    u32 agreeing;
    asm volatile(
        "{ .reg .pred set; .reg .b32 masked;\n"
        "  and.b32 masked, %1, %2;\n"
        "  setp.ne.u32 set, masked, 0;\n"
        "  vote.sync.ballot.b32 %0, set, 0xffffffff;\n"
        "  @!set not.b32 %0, %0; }"
        : "=r"(agreeing)
        : "r"(digit), "r"(1U << bit));
    same &= agreeing;
  }
  return same;
}

struct Ticket {
  u32 same;   ///< The lanes that drew from the same bin.
  u32 first;  ///< The place of the first of them. Only the last knows it.

  KILN_FN int leader() const { return 31 - __clz(same); }
  KILN_FN u32 earlier() const { return __popc(same & lanes_below()); }
  KILN_FN u32 place() const { return from_lane(first, leader()) + earlier(); }
};

/// A counter for each warp and bin, in shared memory. Thread b looks after bin b.
template <int Warps>
struct Bins {
  u32 counts[Warps][sort_radix];

  KILN_FN void clear() {
    for (int bin = lane_id(); bin < sort_radix; bin += 32) counts[warp_id()][bin] = 0;
  }
  KILN_FN u32& own(u32 bin) { return counts[warp_id()][bin]; }

  /// Gives each lane the next value of its bin's counter. A warp may draw several tickets before it
  /// reads any.
  KILN_FN Ticket draw(u32 bin) {
    Ticket ticket{lanes_with(bin), 0};
    if (lane_id() == ticket.leader()) ticket.first = atomicAdd(&own(bin), ticket.earlier() + 1);
    return ticket;
  }

  KILN_FN u32 size_of_bin() const {
    u32 size = 0;
    KILN_UNROLL
    for (int w = 0; w < Warps; ++w) size += threadIdx.x < sort_radix ? counts[w][threadIdx.x] : 0;
    return size;
  }

  /// Turns each count into the place where that warp's share of the bin starts, and gives the
  /// bin's own start. All threads call.
  KILN_FN u32 lay_out(u32 size) {
    const u32 start = exclusive_sum_of_256(size);
    if (threadIdx.x >= sort_radix) return 0;
    u32 next = start;
    KILN_UNROLL
    for (int w = 0; w < Warps; ++w) {
      const u32 count = counts[w][threadIdx.x];
      counts[w][threadIdx.x] = next;
      next += count;
    }
    return start;
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
