// For the sorts of short inputs in which a thread holds one record, and learns its place.
#pragma once

#include "families/merge/path.hpp"
#include "families/segmented_sort/job.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

struct ShortSegment {
  int number;
  int begin;
  int end;
};

/// The segment that holds key `at`.
KILN_FN ShortSegment segment_at(const Segmenting& segments, int at) {
  if (!segments.offsets) {
    const int width = int(segments.width);
    const int row = u32(at) / u32(width);
    return {row, row * width, (row + 1) * width};
  }
  return segments.with_offsets([&](const auto* all) {
    const int next =
        BinarySearch()(1, int(segments.count), [&](int s) { return int(all[s]) <= at; });
    return ShortSegment{next - 1, int(all[next - 1]), int(all[next])};
  });
}

template <class R>
class OwnRecord {
 public:
  /// Starts to load record `at`, if there is one.
  KILN_FN OwnRecord(const SegmentedJob& job, int at) : job_(job), at_(at) {
    if (at >= int(job.segments.n)) return;
    key_ = RankedKeys<R>(job.from.keys, job.order).key(at);
    if (job.from.values)
      with_value_word(job.value_bytes, [&]<class Word>(Word) {
        value_ = static_cast<const Word*>(job.from.values)[at];
      });
  }

  KILN_FN R rank() const { return Ranking<R>(job_.order).rank(key_); }

  /// `place` counts from the start of the record's segment.
  KILN_FN void write(const ShortSegment& segment, int place) const {
    if (job_.k > 0 && place >= job_.k) return;
    const int target = (job_.k > 0 ? segment.number * int(job_.k) : segment.begin) + place;
    if (job_.to.keys) set_word(job_.to.keys, job_.order.bytes, target, key_);
    with_value_word(job_.value_bytes, [&]<class Word>(Word) {
      static_cast<Word*>(job_.to.values)[target] =
          Word(job_.from.values ? value_ : at_ - job_.segments.origin(segment.begin));
    });
  }

 private:
  const SegmentedJob& job_;
  int at_;
  R key_ = 0;
  u64 value_ = 0;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
