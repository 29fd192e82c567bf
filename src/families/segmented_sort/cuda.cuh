// The launches of a sort within segments. It finds the tiles' boundaries, sorts each tile on the
// chip, and merges the pieces of the segments that tiles divide. A short input does all three in
// one launch.
#pragma once

#include "families/segmented_sort/cuda/boundaries.cuh"
#include "families/segmented_sort/cuda/by_counting.cuh"
#include "families/segmented_sort/cuda/by_searches.cuh"
#include "families/segmented_sort/cuda/merges.cuh"
#include "families/segmented_sort/cuda/row_chunks.cuh"
#include "families/segmented_sort/cuda/tiles.cuh"
#include "kernels/cuda/grid_barrier.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The records are on their way while the block learns where its segments start.
KILN_FN void prefetch_stretch(const SegmentedJob& job) {
  const i64 begin = i64(blockIdx.x) * job.stretch;
  const i64 end = lesser(begin + job.stretch, job.segments.n);
  prefetch_range(job.from.keys, begin * job.order.bytes, end * job.order.bytes);
  if (job.from.values)
    prefetch_range(job.from.values, begin * job.value_bytes, end * job.value_bytes);
}

template <class R>
KILN_FN void sort_segment_tiles(const SegmentedJob& job) {
  __shared__ typename SegmentSort<R>::Shared shared;
  await_earlier_work();
  prefetch_stretch(job);
  SegmentSort<R>(job, shared).run(job.boundaries && job.counts->has_bad_offsets);
}

/// A cooperative launch.
template <class R>
KILN_FN void merge_pieces(const SegmentedJob& job) {
  __shared__ PieceMerger<R> merger;
  await_earlier_work();
  SegmentCounts& counts = *job.counts;
  const int passes = !job.boundaries ? job.passes : counts.has_bad_offsets ? 0 : int(counts.passes);
  GridBarrier barrier(counts.barrier);
  for (int pass = 0; pass < passes; ++pass) {
    if (pass > 0) barrier.meet();
    merger.run_pass(job, pass);
  }
  __syncthreads();
  if (barrier.leave()) counts.has_bad_offsets = counts.passes = 0;
}

/// Each block has whole rows, and a thread for each of their keys.
template <class R>
KILN_FN void sort_short_rows(const SegmentedJob& job) {
  __shared__ R ranks[tuning::segment_sort_threads];
  await_earlier_work();
  SortBySearches<R>(job).run(ranks, int(job.segments.width));
}

/// A cooperative launch, if the keys exceed one tile or may be counted. If every segment is short
/// enough, the keys are spread over all blocks.
template <class R>
KILN_FN void sort_segments_at_once(const SegmentedJob& given) {
  __shared__ __align__(8) u8 room[sizeof(OwnPlan)];  // Shared memory takes no default values.
  OwnPlan& plan = *reinterpret_cast<OwnPlan*>(room);
  __shared__ union {
    typename SegmentSort<R>::Shared tile;
    PieceMerger<R> merger;
  } shared;
  await_earlier_work();
  const int spread = given.spread;
  const SortBySearches<R> by_searches(given);
  const int longest = longest_segment(given.segments);
  if (longest < 0) return;
  if (given.k == 0 && spread + longest <= tuning::segment_sort_threads)
    return by_searches.run(shared.tile.tile.ranks, longest);
  if (given.may_count && i64(spread) * longest <= tuning::most_counted_pairs(sizeof(R)))
    return sort_by_counting(given, shared.tile.tile.ranks);

  plan.make(given, spread + longest <= tuning::segment_sort_tile ? spread : given.stretch);
  if (blockIdx.x < plan.job.tiles) SegmentSort<R>(plan.job, shared.tile).run(false);
  if (plan.job.passes == 0) return;
  GridBarrier barrier(given.counts->barrier);
  for (int pass = 0; pass < plan.job.passes; ++pass) {
    barrier.meet();
    shared.merger.run_pass(plan.job, pass);
  }
  barrier.leave();
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
