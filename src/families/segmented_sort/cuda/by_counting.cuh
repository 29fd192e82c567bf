// The sort of a short input with long segments, of which a tile would keep only one SM busy. A team
// of lanes counts the keys that precede one key in its segment. That work is quadratic, but all SMs
// share it, and it has no rounds.
#pragma once

#include "families/segmented_sort/cuda/own_record.cuh"
#include "kernels/cuda/grid_barrier.cuh"
#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// One lane's share of the count of ranks in a range that satisfy `holds`. Shared memory serves a
/// load of 16 bytes nearly as fast as one of 4.
template <class R, class Holds>
KILN_FN int count_if(const R* tile, int begin, int end, int member, int lanes, Holds holds) {
  constexpr int size = 16 / sizeof(R);
  const int first = lesser((begin + size - 1) & -size, end);
  const int last = greater(end & -size, first);
  int count = 0;
  for (int k = begin + member; k < first; k += lanes) count += holds(tile[k]);
  for (int k = last + member; k < end; k += lanes) count += holds(tile[k]);
  _Pragma("unroll 4")
  for (int k = first + member * size; k < last; k += lanes * size) {
    const auto ranks = load_pack<size>(tile + k);
    KILN_UNROLL
    for (const R other : ranks.lanes) count += holds(other);
  }
  return count;
}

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
    const auto in_tile = [&](int key) { return lesser(greater(key - first, 0), count); };
    const int own = in_tile(lesser(at, segment.end));
    place += count_if(tile, in_tile(segment.begin), own, member, lanes,
                      [&](R other) { return other <= rank; });
    place += count_if(tile, own, in_tile(segment.end), member, lanes,
                      [&](R other) { return other < rank; });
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
