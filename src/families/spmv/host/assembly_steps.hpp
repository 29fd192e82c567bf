// Steps that turn triplets into CSR. See runtime/step.hpp.
#pragma once

#include "families/spmv/access.hpp"

namespace kiln::skeleton {

/// What a triplet that is left out sorts by: after all others.
KILN_SHARED_FN u64 skipped_key(i64 rows) { return u64(rows) << 32; }

struct KeyTriplets {
  static constexpr const char* name = "step_KeyTriplets";
  const i32* rows;
  const i32* columns;
  i64 row_count;
  bool merges;
  u64* keys;

  KILN_FN void operator()(i64 e) const {
    keys[e] = rows[e] < 0 || columns[e] < 0 ? skipped_key(row_count)
                                            : u64(rows[e]) << 32 | u32(merges ? columns[e] : 0);
  }
};

/// Finds the sorted triplets that start an entry. First it marks them; once the marks are prefixes,
/// it lists them.
struct FindEntries {
  static constexpr const char* name = "step_FindEntries";
  const u64* keys;
  const i64* order;
  i64 count;
  u64 skipped;
  bool merges;
  i64* marks;
  i64* starts;  ///< Where each entry's triplets start in the order, and where the last one's end.
  i64* firsts;  ///< The first triplet of each entry.

  KILN_FN void operator()(i64 k) const {
    const u64 key = keys[order[k]];
    const bool is_first = key != skipped && (!merges || k == 0 || keys[order[k - 1]] != key);
    if (!starts) return void(marks[k] = is_first);
    if (is_first) starts[marks[k]] = k;
    if (is_first) firsts[marks[k]] = order[k];
    if (key != skipped && (k + 1 == count || keys[order[k + 1]] == skipped))
      starts[marks[k] + is_first] = k + 1;
  }
};

/// Offsets from the row numbers of triplets, read in the order that sorts them.
struct OffsetsOfRows {
  static constexpr const char* name = "step_OffsetsOfRows";
  const i32* rows;
  const i64* order;
  i64 entries;
  i64* offsets;

  KILN_FN void operator()(i64 r) const {
    offsets[r] = first_where(entries, [&](i64 e) { return rows[order[e]] >= r; });
  }
};

struct SumDuplicates {
  static constexpr const char* name = "step_SumDuplicates";
  void* to;
  const void* from;
  const i64* order;
  const i64* starts;
  bool wide;

  KILN_FN void operator()(i64 e) const { wide ? sum<f64>(e) : sum<f32>(e); }

  template <class T>
  KILN_FN void sum(i64 e) const {
    const T* values = static_cast<const T*>(from);
    T total = values[order[starts[e]]];
    for (i64 k = starts[e] + 1; k < starts[e + 1]; ++k) total += values[order[k]];
    static_cast<T*>(to)[e] = total;
  }
};

}  // namespace kiln::skeleton
