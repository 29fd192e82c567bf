// A DeviceCsr, as steps and kernels see it.
#pragma once

#include "families/spmv/access.hpp"

/// The name of a step that is built for each float type T.
#define KILN_TYPED_STEP_NAME(Step) (is_same<T, f32> ? "step_" #Step "_f32" : "step_" #Step "_f64")

namespace kiln::skeleton {

/// Consecutive entries.
struct EntryRange {
  i64 begin;
  i64 end;

  KILN_FN i64 size() const { return end - begin; }
};

/// The k-th row of a sample. Steps of the golden ratio spread it evenly, yet keep to no period.
KILN_FN i64 scattered_row(i64 k, i64 rows) {
  return i64(u64(u32(k) * 0x9e3779b1U) * u64(rows) >> 32);
}

struct SortedPattern {
  const i64* offsets;
  const i32* columns;

  KILN_FN EntryRange row(i64 i) const { return {offsets[i], offsets[i + 1]}; }
  /// The first entry of row i whose column is at least j, or the row's end.
  KILN_FN i64 lower_bound(i64 i, i64 j) const {
    const EntryRange all = row(i);
    return all.begin + first_where(all.size(), [&](i64 k) { return columns[all.begin + k] >= j; });
  }
  /// The entry in row i and column j, or -1.
  KILN_FN i64 find(i64 i, i64 j) const {
    const i64 e = lower_bound(i, j);
    return e < offsets[i + 1] && columns[e] == j ? e : -1;
  }
};

template <class T>
struct SortedRows : SortedPattern {
  const T* values;

  KILN_FN T at(i64 i, i64 j) const {
    const i64 e = find(i, j);
    return e >= 0 ? values[e] : 0;
  }
};

/// A matrix that a step builds. The step runs twice: it first gives each row's length, and then,
/// once the offsets are known, its entries.
template <class T>
struct NewRows {
  i64* offsets;
  i32* columns;  ///< Null if they are already there.
  T* values;
  bool is_counting;

  KILN_FN void put(i64 e, i64 column, T value) const {
    if (columns) columns[e] = i32(column);
    values[e] = value;
  }
};

}  // namespace kiln::skeleton
