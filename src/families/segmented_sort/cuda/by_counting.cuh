// The sort of a short input with long segments, of which a tile would keep only one SM busy. A team
// of lanes counts the keys that precede one key in its segment. That work is quadratic, but all SMs
// share it, and it has no rounds.
#pragma once

#include "families/segmented_sort/cuda/own_record.cuh"
#include "kernels/cuda/grid_barrier.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// For a cooperative launch whose blocks have a thread for each key of their `spread`. `tile` has
/// room for a tile of ranks.
template <class R>
KILN_FN void sort_by_counting(const SegmentedJob& job, R* tile) {
  constexpr int size = tuning::segment_sort_tile;
  constexpr int threads = tuning::segment_sort_threads;
  const Segmenting& segments = job.segments;
  const int lane_bits = lesser(31 - __clz(threads / job.spread), 5);
  const int lanes = 1 << lane_bits;
  const int member = threadIdx.x & (lanes - 1);
  const int start = blockIdx.x * job.spread;
  const int stop = lesser(start + job.spread, int(segments.n));
  const int at = start + (threadIdx.x >> lane_bits);

  __shared__ int needed[2];  // The keys of all segments that reach into this block's stretch.
  const OwnRecord<R> record(job, at);
  const ShortSegment segment = at < stop ? segment_at(segments, at) : ShortSegment{};
  if (threadIdx.x == 0) needed[0] = segment.begin;
  if (member == 0 && at == greater(stop - 1, start)) needed[1] = segment.end;
  __syncthreads();

  const R rank = record.rank();
  int place = 0;
  for (int first = needed[0]; first < needed[1]; first += size) {
    const int count = lesser(needed[1] - first, size);
    with_ranking<R>(job.order, [&]<class Word>(Word, const Ranking<R>& ranking) {
      _Pragma("unroll 4")
      for (int k = threadIdx.x; k < count; k += threads)
        tile[k] = ranking.rank(static_cast<const Word*>(job.from.keys)[first + k]);
    });
    __syncthreads();
    const int end = lesser(segment.end - first, count);
    int k = greater(segment.begin - first, 0) + member;
    _Pragma("unroll 8")
    for (; k < lesser(at - first, end); k += lanes) place += tile[k] <= rank;
    _Pragma("unroll 8")
    for (; k < end; k += lanes) place += tile[k] < rank;
    __syncthreads();
  }
  place = warp_reduce<Add<int>>(place, lanes);

  GridBarrier barrier(job.counts->barrier);
  barrier.meet();  // The sort may be in place.
  if (at < stop && member == 0) record.write(segment, place);
  barrier.leave();
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
