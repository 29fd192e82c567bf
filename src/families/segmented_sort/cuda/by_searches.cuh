// The sort of a short input, whose time is that of its longest chain of steps. Each key has a
// thread, which counts its place in a first run. It then learns its place in each run of twice the
// length by a binary search of the other half.
#pragma once

#include "families/merge/path.hpp"
#include "families/segmented_sort/job.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class R>
class SortBySearches {
 public:
  /// Starts to load this thread's record.
  KILN_FN SortBySearches(const SegmentedJob& job, int stretch)
      : job_(job), stretch_(stretch), start_(blockIdx.x * stretch), at_(start_ + threadIdx.x) {
    if (at_ >= job.segments.n) return;
    key_ = RankedKeys<R>(job.from.keys, job.order).key(at_);
    if (job.from.values) value_ = word_at(job.from.values, job.value_bytes, at_);
  }

  /// No segment may be shorter than k. Sorts the segments that start in this block's stretch. The
  /// block has a thread for each key of that and of the `longest` segment. All threads call.
  KILN_FN void run(R* tile, int longest) const {
    constexpr int first_run = tuning::first_searched_run;
    const Segmenting& segments = job_.segments;
    int next = 0;  // The segment after this thread's.
    int begin = at_;
    int length = 0;  // It stays so if another block has the segment.
    if (at_ < lesser(int(segments.n), start_ + stretch_ + longest)) {
      next = segments.offsets
                 ? BinarySearch()(1, int(segments.count), [&](int s) { return segments[s] <= at_; })
                 : u32(at_) / u32(segments.width) + 1;
      begin = int(segments[next - 1]);
      if (u32(begin - start_) < u32(stretch_)) length = int(segments[next]) - begin;
    }
    R* ranks = tile + (begin - start_);
    const R rank = tile[threadIdx.x] = Ranking<R>(job_.order).rank(key_);
    __syncthreads();

    const int own = at_ - begin;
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
    if (length == 0 || (job_.k > 0 && place >= job_.k)) return;
    const int target = (job_.k > 0 ? (next - 1) * int(job_.k) : begin) + place;
    if (job_.to.keys) set_word(job_.to.keys, job_.order.bytes, target, key_);
    if (job_.value_bytes > 0)
      set_word(job_.to.values, job_.value_bytes, target,
               job_.from.values ? value_ : at_ - segments.origin(begin));
  }

 private:
  static KILN_FN bool precedes(R other, R rank, bool is_earlier) {
    return (other < rank) | ((other == rank) & is_earlier);
  }

  const SegmentedJob& job_;
  int stretch_;
  int start_;
  int at_;
  R key_ = 0;
  u64 value_ = 0;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
