// The steps of sparse algebra, but for the product. See runtime/step.hpp and building.hpp.
#pragma once

#include "algebra/team.hpp"

namespace kiln::skeleton {

struct FindUnsorted {
  static constexpr const char* name = "step_FindUnsorted";
  SortedPattern a;
  u32* is_unsorted;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const EntryRange row = a.row(i);
    team.each({row.begin + 1, row.end}, [&](i64 e) {
      if (a.columns[e - 1] >= a.columns[e]) raise_flag(*is_unsorted);
    });
  }
};

struct FindLongestRow {
  static constexpr const char* name = "step_FindLongestRow";
  SortedPattern a;
  u32* longest;

  KILN_FN void operator()(i64 i) const { raise_to(*longest, u32(a.row(i).size())); }
};

/// For two patterns with as many rows and entries. Step i compares offset i and column i.
struct ComparePatterns {
  static constexpr const char* name = "step_ComparePatterns";
  SortedPattern a, b;
  i64 rows;
  i64 entries;
  u32* differ;

  KILN_FN void operator()(i64 i) const {
    if ((i < rows && a.offsets[i] != b.offsets[i]) || (i < entries && a.columns[i] != b.columns[i]))
      raise_flag(*differ);
  }
};

struct ListRows {
  static constexpr const char* name = "step_ListRows";
  SortedPattern a;
  i32* rows;  ///< Of each entry.

  KILN_FN void operator()(i64 i, RowTeam team) const {
    team.each(a.row(i), [&](i64 e) { rows[e] = i32(i); });
  }
};

/// The entries of a transpose, from the order that sorts the matrix's entries by column.
template <class T>
struct GatherTransposed {
  static constexpr const char* name = KILN_TYPED_STEP_NAME(GatherTransposed);
  const i64* order;
  const i32* rows;
  const T* values;
  NewRows<T> to;

  KILN_FN void operator()(i64 e) const { to.put(e, rows[order[e]], values[order[e]]); }
};

struct OffsetsOfSorted {
  static constexpr const char* name = "step_OffsetsOfSorted";
  const i32* keys;
  i64 count;
  i64* offsets;

  KILN_FN void operator()(i64 key) const {
    offsets[key] = first_where(count, [&](i64 k) { return keys[k] >= key; });
  }
};

/// to = factor * from.
template <class T>
struct ConvertToDouble {
  static constexpr const char* name = KILN_TYPED_STEP_NAME(ConvertToDouble);
  const T* from;
  f64 factor;
  f64* to;

  KILN_FN void operator()(i64 e) const { to[e] = factor * from[e]; }
};
template <class T>
struct ConvertFromDouble {
  static constexpr const char* name = KILN_TYPED_STEP_NAME(ConvertFromDouble);
  const f64* from;
  f64 factor;
  T* to;

  KILN_FN void operator()(i64 e) const { to[e] = T(factor * from[e]); }
};

template <class T>
struct ScaleLines {
  static constexpr const char* name = KILN_TYPED_STEP_NAME(ScaleLines);
  SortedPattern a;
  T* values;
  const T* factors;
  bool by_rows;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    team.each(a.row(i), [&](i64 e) { values[e] *= factors[by_rows ? i : a.columns[e]]; });
  }
};

/// Row i of alpha A + beta B, by merging.
template <class T>
struct AddRows {
  static constexpr const char* name = KILN_TYPED_STEP_NAME(AddRows);
  static constexpr bool needs_no_team = true;
  SortedRows<T> a, b;
  T alpha, beta;
  NewRows<T> to{};

  KILN_FN void operator()(i64 i, RowTeam /*team*/) const {
    constexpr i64 past_all = i64(1) << 32;
    EntryRange left = a.row(i);
    EntryRange right = b.row(i);
    i64 e = to.is_counting ? 0 : to.offsets[i];
    for (; left.size() + right.size() > 0; ++e) {
      const i64 in_a = left.size() > 0 ? a.columns[left.begin] : past_all;
      const i64 in_b = right.size() > 0 ? b.columns[right.begin] : past_all;
      if (!to.is_counting) {
        const T value = in_a < in_b   ? alpha * a.values[left.begin]
                        : in_b < in_a ? beta * b.values[right.begin]
                                      : alpha * a.values[left.begin] + beta * b.values[right.begin];
        to.put(e, lesser(in_a, in_b), value);
      }
      left.begin += in_a <= in_b;
      right.begin += in_b <= in_a;
    }
    if (to.is_counting) to.offsets[i] = e;
  }
};

}  // namespace kiln::skeleton
