// A join in four stages, and the lookup that both back ends share.
//
// 1. A stable sort of the right keys puts the matches of each key side by side, in their order.
// 2. A directory says where each equal stretch of the ranks starts among them. Evenly spread keys
//    are then found in two reads, and no keys take more than a binary search.
// 3. Each left key finds its matches, and a scan of their counts places its pairs.
// 4. Threads share the pairs out evenly, so that one hot key keeps them all busy: the
//    load-balancing search of Baxter's moderngpu. Where no left key can give two pairs, stage 3 has
//    written them already.
#pragma once

#include "families/join/tuning.hpp"
#include "families/merge/path.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// So many pairs, from so many left keys.
struct JoinTotals {
  i64 pairs;
  i64 rows;
};

struct AddTotals {
  using State = JoinTotals;
  static constexpr bool commutes = true;
  static KILN_FN State identity() { return {}; }
  static KILN_FN State combine(State a, State b) { return {a.pairs + b.pairs, a.rows + b.rows}; }
};

/// Some neighbours among the sorted right keys.
struct Matches {
  u32 first;
  u32 count;
};
constexpr u32 no_match = ~0U;

/// A left key that gives pairs.
struct alignas(16) JoinRow {
  i64 first_pair;
  u32 left;
  u32 first_match;  ///< Or `no_match`.
};

enum class JoinStage : u8 { directory, probe, expand };

struct JoinJob {
  KeyOrder order;
  const void* left;
  i64 left_size;
  const i64* left_length;  ///< If set, a count on the device that shortens it.
  const void* sorted;      ///< The right keys,
  const u32* indices;      ///< and the index that each had. Null unless `to_right` can be set.
  i64 right_size;
  const i64* right_length;
  u32* directory;
  i32 directory_bits;
  bool keeps_matched;
  bool keeps_unmatched;

  u32* has_repeats;  ///< Whether a right key repeats. Zero before stage 2, and null without
                     ///< `indices`.
  JoinRow* rows;
  JoinTotals* listed;  ///< What stage 4 has to write.
  i64* to_left;        ///< Null to count only.
  i64* to_right;
  i64 room;
  i64* count;
  volatile u32* overflow;  ///< If set, the fault for more pairs than there is room for.

  Launch look_back;  ///< GPU.
  JoinStage stage;   ///< CPU.
  i32 threads;       ///< CPU.
};

KILN_FN i64 directory_steps(const JoinJob& job) {
  return greater((i64(1) << job.directory_bits) + 1, job.has_repeats ? job.right_size : 0);
}

template <class R>
class Directory {
 public:
  KILN_FN explicit Directory(const JoinJob& job)
      : job_(job),
        sorted_(job.sorted, job.order),
        size_(u32(shortened(job.right_size, job.right_length))) {
    if (size_ == 0) return;
    least_ = sorted_[0];
    span_ = sorted_[size_ - 1] - least_;
    shift_ = greater(bit_width(span_) - job.directory_bits, 0);
  }

  /// The part of stage 2 that falls to index i, for each i below `directory_steps`.
  KILN_FN void build(i64 i) const {
    if (i <= last_entry()) job_.directory[i] = start_of(i);
    note_repeat(i);
  }

  /// The same for many, with one search.
  KILN_FN void build_stretch(i64 begin, i64 end) const {
    u32 start = begin <= last_entry() ? start_of(begin) : 0;
    for (i64 i = begin; i < lesser(end, last_entry() + 1); ++i) {
      while (start < size_ && bucket_of(sorted_[start]) < u64(i)) ++start;
      job_.directory[i] = start;
    }
    for (i64 i = begin; i < end; ++i) note_repeat(i);
  }

  /// The right keys among which this one's matches lie.
  KILN_FN Matches bucket(R key) const {
    const R rank = sorted_.ranking.rank(key);
    if (rank - least_ > span_ || sorted_.ranking.is_nan(key)) return {};
    const u32* entry = job_.directory + bucket_of(rank);
    return {entry[0], entry[1] - entry[0]};
  }

  KILN_FN Matches matches(R key, Matches bucket) const {
    const R rank = sorted_.ranking.rank(key);
    const i64 end = i64(bucket.first) + bucket.count;
    const i64 first =
        BinarySearch()(i64(bucket.first), end, [&](i64 k) { return sorted_[k] < rank; });
    if (first == end || sorted_[first] != rank) return {no_match, 0};
    if (!job_.indices || first + 1 == end || sorted_[first + 1] != rank) return {u32(first), 1};
    const i64 last = sorted_[end - 1] == rank ? end : BinarySearch()(first + 2, end, [&](i64 k) {
      return sorted_[k] == rank;
    });
    return {u32(first), u32(last - first)};
  }

 private:
  static KILN_FN int bit_width(u64 number) {
#ifdef __CUDACC__
    return 64 - __clzll(number);
#else
    return number == 0 ? 0 : 64 - __builtin_clzl(number);
#endif
  }
  KILN_FN R bucket_of(R rank) const { return (rank - least_) >> shift_; }
  KILN_FN i64 last_entry() const { return i64(span_ >> shift_) + 1; }

  KILN_FN u32 start_of(i64 bucket) const {
    return u32(BinarySearch()(i64(0), i64(size_),
                              [&](i64 k) { return bucket_of(sorted_[k]) < u64(bucket); }));
  }

  KILN_FN void note_repeat(i64 i) const {
    if (job_.has_repeats && !*job_.has_repeats && i + 1 < size_ && sorted_[i] == sorted_[i + 1])
      *job_.has_repeats = 1;
  }

  const JoinJob& job_;
  RankedKeys<R> sorted_;
  u32 size_;
  R least_ = 0;
  R span_ = 0;
  int shift_ = 0;
};

KILN_FN u32 pairs_of(const JoinJob& job, Matches matches) {
  return matches.count == 0 ? job.keeps_unmatched : job.keeps_matched ? matches.count : 0;
}

/// Whether stage 3 lists rows for stage 4, in place of writing pairs.
KILN_FN bool lists_rows(const JoinJob& job) { return job.has_repeats && *job.has_repeats; }

/// `match` is a place among the sorted keys.
KILN_FN void write_pair(const JoinJob& job, i64 pair, i64 left, u32 match) {
  job.to_left[pair] = left;
  if (job.to_right) job.to_right[pair] = match == no_match ? -1 : i64(job.indices[match]);
}

/// Writes or lists a left key that gives pairs, after those of `before`.
KILN_FN void place_row(const JoinJob& job, bool lists, JoinTotals before, i64 left,
                       Matches matches) {
  if (before.pairs >= job.room) return;
  if (lists) job.rows[before.rows] = {before.pairs, u32(left), matches.first};
  else write_pair(job, before.pairs, left, matches.first);
}

/// Ends stage 3.
KILN_FN void publish(const JoinJob& job, bool lists, JoinTotals totals) {
  *job.count = totals.pairs;
  if (job.overflow && totals.pairs > job.room) *job.overflow = 1;
  if (job.listed) *job.listed = lists && totals.pairs <= job.room ? totals : JoinTotals{};
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
