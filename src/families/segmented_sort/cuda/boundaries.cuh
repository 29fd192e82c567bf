// Checks the offsets, and finds the segments at the tiles' edges.
#pragma once

#include "families/merge/cuda/team_search.cuh"
#include "families/segmented_sort/job.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A launch of its own, with a warp for each tile.
KILN_FN void find_boundaries(const SegmentedJob& job) {
  await_earlier_work();
  const Segmenting& segments = job.segments;
  const i64 thread = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  bool is_bad = false;
  segments.with_offsets([&](const auto* all) {
    _Pragma("unroll 4")
    for (i64 k = thread; k <= segments.count; k += i64(gridDim.x) * blockDim.x)
      is_bad |= segments.is_bad(all, k);
  });
  if (is_bad) *segments.fault = job.counts->has_bad_offsets = 1;

  const i64 tile = thread / 32;
  if (tile == 0 || tile > job.tiles) return;
  const i64 next = TeamSearch<32>()(1, segments.count, [&](i64 k) {
    return tile == job.tiles || segments[k] < tile * job.stretch;
  });
  const Boundary boundary{segments[next - 1], segments[next], next};
  if (lane_id() > 0) return;
  job.boundaries[tile] = boundary;
  if (is_divided(job, tile, boundary) && 0 <= boundary.begin && boundary.end <= segments.n)
    atomicMax(&job.counts->passes,
              DividedSegment{boundary.begin, boundary.end, job.stretch}.passes());
}

/// Where the offsets are few, each block reads them all. Gives the length of the longest segment,
/// or -1 for bad offsets. All threads call.
KILN_FN int longest_segment(const Segmenting& segments) {
  __shared__ u32 of_warps[32];
  u32 longest = 0;
  segments.with_offsets([&](const auto* all) {
    _Pragma("unroll 1")
    for (int k = threadIdx.x; k <= int(segments.count); k += tuning::segment_sort_threads) {
      const u32 length = u32(all[k]) - u32(all[k - (k > 0)]);
      longest = greater(longest, segments.is_bad(all, k) ? ~0U : length);
    }
  });
  longest = ~warp_reduce<Least<u32>>(~longest);
  if (lane_id() == 0) of_warps[warp_id()] = longest;
  __syncthreads();
  longest = ~warp_reduce<Least<u32>>(lane_id() < blockDim.x / 32 ? ~of_warps[lane_id()] : ~0U);
  if (longest == ~0U) *segments.fault = 1;
  return int(longest);
}

/// A block's own copy of the job, with the boundaries of its tile.
struct OwnPlan {
  SegmentedJob job;
  Boundary boundaries[2];

  /// All threads call.
  KILN_FN void make(const SegmentedJob& given, int stretch) {
    const Segmenting& segments = given.segments;
    const i64 tiles = greater(u32(segments.n + stretch - 1) / u32(stretch), 1U);
    if (threadIdx.x == 0) {
      job = given;
      job.stretch = stretch;
      job.tiles = tiles;
      job.boundaries = boundaries;
      job.first_boundary = blockIdx.x;
    }
    __syncthreads();
    for (i64 next = threadIdx.x + 1; next <= segments.count; next += blockDim.x) {
      const Boundary own{segments[next - 1], segments[next], next};
      KILN_UNROLL
      for (int which = 0; which < 2; ++which) {
        const i64 tile = blockIdx.x + which;
        if (tile == tiles ? next == segments.count
                          : own.begin < tile * stretch && tile * stretch <= own.end)
          boundaries[which] = own;
      }
      if (own.end - own.begin > tuning::segment_sort_tile - stretch)
        atomicMax(&job.passes, DividedSegment{own.begin, own.end, stretch}.passes());
    }
    __syncthreads();
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
