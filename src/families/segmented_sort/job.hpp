// What the kernels of a sort within segments receive, and how a GPU's tiles divide the segments.
#pragma once

#include "families/segmented_sort/tuning.hpp"
#include "families/sort/ranking.hpp"
#include "kernels/scratch.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

struct Segmenting {
  const void* offsets;  ///< Null for rows of one width.
  i32 offset_bytes;
  i64 width;
  i64 count;
  i64 n;
  const i64* length;    ///< If set, there is one row, and this count on the device shortens it.
  volatile u32* fault;  ///< For bad offsets, with which nothing is written.

  /// Where segment k starts, or for `count` where the last one ends.
  KILN_FN i64 operator[](i64 k) const {
    if (!offsets) return shortened(k * width, length);
    return offset_bytes == 8 ? static_cast<const i64*>(offsets)[k]
                             : static_cast<const i32*>(offsets)[k];
  }

  /// Gives f(offsets), in their own type: loads behind a branch on it would wait for one another.
  template <class F>
  KILN_FN auto with_offsets(F f) const {
    return offset_bytes == 8 ? f(static_cast<const i64*>(offsets))
                             : f(static_cast<const i32*>(offsets));
  }

  /// Whether offset k, of those up to `count`, breaks the rise from 0 to n.
  template <class Offset>
  KILN_FN bool is_bad(const Offset* all, i64 k) const {
    const Offset own = all[k];
    return (own < all[k - (k > 0)]) | ((k == 0) & (own != 0)) | ((k == count) & (own != n));
  }

  /// What the indices of a segment that starts at `begin` count from.
  KILN_FN i64 origin(i64 begin) const { return offsets ? 0 : begin; }
};

/// The segment that reaches the nominal start of a tile from before.
struct Boundary {
  i64 begin;
  i64 end;
  i64 next;  ///< The number of the segment after it.
};

struct SegmentCounts {
  BarrierCounts barrier;
  u32 has_bad_offsets;
  u32 passes;  ///< The merges across tiles that the longest segment needs.
};

struct SegmentedJob {
  Segmenting segments;
  KeyOrder order;
  Records from;  ///< Without values, each key takes its index.
  Records to;    ///< It may lack the keys.
  i64 k;         ///< If not zero, only the first k of each segment are written, k places apart.
  i32 value_bytes;

  // The GPU's.
  Records sides[2];  ///< Where runs wait for an even and an odd number of further merges.
  Boundary*
      boundaries;  ///< With offsets: one for each tile from `first_boundary` on, and one more.
  i64 first_boundary;
  SegmentCounts* counts;
  i64 tiles;
  i32 stretch;      ///< From one tile's nominal start to the next.
  i32 spread;       ///< In a short input, the keys for each block if all take part.
  bool may_count;   ///< Whether the launch allows `sort_by_counting`.
  i32 passes;       ///< With a width: as in `SegmentCounts`.
  bool packs_runs;  ///< Whether the sides have k places for each run, not one for each key.

  // The CPU's.
  i64*
      next_segment;  ///< The kernel sorts short segments from here on, and leaves it at a long one.
  i64 end_segment;
};

/// A segment that tiles divide. Piece j is its share of the j-th of them. Merge r joins runs of 2^r
/// pieces, and the last merge writes the output.
struct DividedSegment {
  i64 begin;
  i64 end;
  i64 stretch;
  i64 first_tile = begin / stretch;
  i64 pieces = (end - (tuning::segment_sort_tile - stretch) - 1) / stretch - first_tile + 1;

  KILN_FN int passes() const {
    int count = 0;
    while (count < 62 && i64(1) << count < pieces) ++count;
    return count;
  }

  /// Where piece j starts; past the last, where that ends.
  KILN_FN i64 start(i64 j) const {
    return j == 0 ? begin : j < pieces ? (first_tile + j) * stretch : end;
  }

  /// Where the run that starts with piece j lies in a side. A tile has at most two pieces.
  KILN_FN i64 run_place(const SegmentedJob& job, i64 j) const {
    return job.packs_runs ? (2 * (first_tile + j) + (j == 0)) * job.k : start(j);
  }
};

/// Whether the segment goes on so far past the tile's nominal start that the tile before cannot
/// hold the rest.
KILN_FN bool is_divided(const SegmentedJob& job, i64 tile, const Boundary& boundary) {
  return boundary.end - tile * job.stretch > tuning::segment_sort_tile - job.stretch;
}

KILN_FN Boundary boundary_of(const SegmentedJob& job, i64 tile) {
  const Segmenting& segments = job.segments;
  if (tile == 0) return {};
  if (job.boundaries) return job.boundaries[tile - job.first_boundary];
  const i64 next = lesser(divide_up(tile * job.stretch, segments.width), segments.count);
  return {segments[next - 1], segments[next], next};
}

/// The best rank of each chunk of each row.
struct RowChunksJob {
  Segmenting segments;
  KeyOrder order;
  const void* keys;
  void* ranks;
  i64 chunks;  ///< In a row.
  i32 chunk;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
