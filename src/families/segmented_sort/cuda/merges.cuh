// Merges the sorted pieces of divided segments. In each pass, every
// piece of a segment that is not yet one run is written anew, from the two runs that it lies in.
#pragma once

#include "families/merge/cuda/team_search.cuh"
#include "families/merge/cuda/tile.cuh"
#include "families/segmented_sort/job.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// One end of the work on a piece.
struct PieceEnd {
  Cut<i64> from;  ///< Places in the side that is read.
  i64 to;
  int merges_left;  ///< With this one. Zero if the piece has no work.
};

/// A team finds the start or the end of the piece that enters a tile, or of the one that begins in
/// it.
template <class R>
KILN_FN PieceEnd find_piece_end(const SegmentedJob& job, int pass, i64 tile, bool begins_here,
                                bool is_end) {
  if (tile >= job.tiles) return {};
  const Boundary boundary = boundary_of(job, tile + begins_here);
  if (!is_divided(job, tile + begins_here, boundary)) return {};
  const DividedSegment segment{boundary.begin, boundary.end, job.stretch};
  const i64 piece = tile - segment.first_tile;
  const int merges_left = segment.passes() - pass;
  if (merges_left <= 0 || (begins_here && piece > 0)) return {};

  const i64 run = i64(1) << pass;
  const i64 first = piece & -2 * run;
  const auto kept = [&](i64 from, i64 to) {
    const i64 count = segment.start(to) - segment.start(from);
    return job.k > 0 ? lesser(count, job.k) : count;
  };
  if (job.k > 0 && kept(first, piece) == job.k) return {};
  const Cut<i64> places{segment.run_place(job, first), segment.run_place(job, first + run)};
  const void* keys = merges_left % 2 ? job.sides[1].keys : job.sides[0].keys;
  const i64 diagonal = kept(first, piece + is_end);
  const Cut<i64> cut =
      merge_path(RankedKeys<R>(keys, job.order, places.a), RankedKeys<R>(keys, job.order, places.b),
                 Cut<i64>{kept(first, first + run), kept(first + run, first + 2 * run)}, diagonal,
                 TeamSearch<tuning::piece_search_lanes>());
  const i64 target = merges_left == 1 && job.k > 0 ? (boundary.next - 1) * job.k : places.a;
  return {{places.a + cut.a, places.b + cut.b}, target + diagonal, merges_left};
}

template <class R>
struct PieceMerger {
  static constexpr int threads = tuning::segment_sort_threads;
  static constexpr int teams = threads / tuning::piece_search_lanes;
  using Tile = TwoListTile<R, threads, tuning::segment_sort_items>;

  typename Tile::Shared shared;
  PieceEnd ends[teams];

  /// This block's share of one pass. Its searches for several tiles share their round trips.
  KILN_FN void run_pass(const SegmentedJob& job, int pass) {
    for (i64 first = blockIdx.x; first < job.tiles; first += i64(gridDim.x) * (teams / 4)) {
      const int team = threadIdx.x / tuning::piece_search_lanes;
      const PieceEnd found =
          find_piece_end<R>(job, pass, first + i64(team / 4) * gridDim.x, team & 2, team & 1);
      __syncthreads();
      if (threadIdx.x % tuning::piece_search_lanes == 0) ends[team] = found;
      __syncthreads();
      _Pragma("unroll 1")
      for (int base = 0; base < teams / 2; base += 32) {
        const int own = base + lane_id();
        u32 busy = __ballot_sync(all_lanes, own < teams / 2 && ends[2 * own].merges_left > 0);
        for (; busy != 0; busy &= busy - 1) merge_piece(job, ends + 2 * (base + __ffs(busy) - 1));
      }
    }
  }

  KILN_FN void merge_piece(const SegmentedJob& job, const PieceEnd* end) {
    const Records& from = job.sides[end->merges_left % 2];
    const Records& to = end->merges_left == 1 ? job.to : job.sides[1 - end->merges_left % 2];
    Tile tile(shared, job.order, from, from, end->from,
              {int(end[1].from.a - end->from.a), int(end[1].from.b - end->from.b)});
    tile.load(job.value_bytes);
    tile.merge(to, end->to, job.value_bytes);
    __syncthreads();
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
