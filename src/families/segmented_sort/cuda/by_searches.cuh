// The sort of a short input, whose time is that of its longest chain of steps. Each key has a
// thread, which counts its place in a first run. It then learns its place in each run of twice the
// length by a binary search of the other half.
#pragma once

#include "families/segmented_sort/cuda/own_record.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class R>
class SortBySearches {
 public:
  /// Starts to load this thread's record.
  KILN_FN explicit SortBySearches(const SegmentedJob& job)
      : job_(job), start_(blockIdx.x * job.spread), record_(job, start_ + threadIdx.x) {}

  /// No segment may be shorter than k. Sorts the segments that start in this block's stretch. The
  /// block has a thread for each key of that and of the `longest` segment. All threads call.
  KILN_FN void run(R* tile, int longest) const {
    constexpr int first_run = tuning::first_searched_run;
    const int at = start_ + threadIdx.x;
    const bool is_near = at < lesser(int(job_.segments.n), start_ + job_.spread + longest);
    const ShortSegment segment = is_near ? segment_at(job_.segments, at) : ShortSegment{0, at, at};
    const bool starts_here = u32(segment.begin - start_) < u32(job_.spread);
    const int length = starts_here ? segment.end - segment.begin : 0;
    R* ranks = tile + (segment.begin - start_);
    const R rank = tile[threadIdx.x] = record_.rank();
    __syncthreads();

    const int own = at - segment.begin;
    int place = own & -first_run;
    const int end = lesser(place + first_run, length);
    _Pragma("unroll 4")
    for (int other = place; other < end; ++other)
      place += precedes(ranks[other], rank, other < own);
    _Pragma("unroll 1")
    for (int run = first_run; run < longest; run *= 2) {
      __syncthreads();
      if (length > 0) ranks[place] = rank;
      __syncthreads();
      const int other = (place & -run) ^ run;
      const int after = BinarySearch()(other, lesser(other + run, length), [&](int k) {
        return precedes(ranks[k], rank, place & run);
      });
      place = (place & ~run) + (after - other);
    }
    if (length > 0) record_.write(segment, place);
  }

 private:
  static KILN_FN bool precedes(R other, R rank, bool is_earlier) {
    return (other < rank) | ((other == rank) & is_earlier);
  }

  const SegmentedJob& job_;
  int start_;
  OwnRecord<R> record_;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
