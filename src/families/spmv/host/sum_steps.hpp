// Steps that total the measurements of a matrix. See runtime/step.hpp.
#pragma once

#include "families/spmv/host/csr_steps.hpp"

namespace kiln::skeleton {

/// What a range of rows or hacks needs. `longest` is a maximum; the others add up.
struct Extent {
  i64 slots;
  i64 index_units;
  i64 overflow_rows;
  i64 overflow_entries;
  i64 longest;
  i64 scattered;  ///< Entries whose column is far from that of the lane before.

  KILN_FN void operator+=(const Extent& other) {
    slots += other.slots;
    index_units += other.index_units;
    overflow_rows += other.overflow_rows;
    overflow_entries += other.overflow_entries;
    longest = greater(longest, other.longest);
    scattered += other.scattered;
  }
};

/// How many items one index of the steps below handles.
constexpr i64 sum_chunk = 32;

struct LongestRows {
  static constexpr const char* name = "step_LongestRows";
  Csr csr;
  Extent* extents;

  KILN_FN void operator()(i64 chunk) const {
    Extent extent{};
    for (i64 r = chunk * sum_chunk; r < lesser(csr.rows, (chunk + 1) * sum_chunk); ++r) {
      extent.longest = greater(extent.longest, row_length(csr, r));
    }
    extents[chunk] = extent;
  }
};

/// First totals each chunk into `sums`; once those are prefixes, turns the items into prefixes too.
template <class T>
struct SumChunks {
  static constexpr const char* name = is_same<T, i64> ? "step_SumCounts" : "step_SumExtents";
  T* items;
  i64 count;
  T* sums;
  bool spread;

  KILN_FN void operator()(i64 chunk) const {
    T sum = spread ? sums[chunk] : T{};
    for (i64 k = chunk * sum_chunk; k < lesser(count, (chunk + 1) * sum_chunk); ++k) {
      const T item = items[k];
      if (spread) items[k] = sum;
      sum += item;
    }
    if (!spread) sums[chunk] = sum;
  }
};
using SumCounts = SumChunks<i64>;
using SumExtents = SumChunks<Extent>;

}  // namespace kiln::skeleton
