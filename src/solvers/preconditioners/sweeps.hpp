// The sweeps of ILU(0). A sweep is a step whose row i needs the rows that its entries name on one
// side of the diagonal. The CPU takes the rows in turn, and a GPU as in sweeps.cuh.
#pragma once

#include "solvers/preconditioners/steps.hpp"

namespace kiln::skeleton {

struct Triangle : SortedPattern {
  const i64* diagonal;  ///< Its entry in each row.
  i64 rows;
  bool is_upper;

  KILN_FN EntryRange side(i64 i) const {
    return is_upper ? EntryRange{diagonal[i] + 1, offsets[i + 1]}
                    : EntryRange{offsets[i], diagonal[i]};
  }
  /// The k-th row of a plain sweep.
  KILN_FN i64 in_turn(i64 k) const { return is_upper ? rows - 1 - k : k; }
};

/// What a GPU needs for a sweep.
struct SweepSchedule {
  static constexpr int threads = 128;
  const i64* order;  ///< Every row comes after those that it needs. If null, they go in turn.
  u32* is_done;      ///< Zeros: one for each row, and one to count the rows that warps have taken.
};

struct FindDiagonal {
  static constexpr const char* name = "step_FindDiagonal";
  SortedPattern a;
  i64* diagonal;

  KILN_FN void operator()(i64 i) const { diagonal[i] = a.find(i, i); }
};

/// Rows of one depth do not need one another.
struct FindDepths {
  static constexpr const char* name = "sweep_FindDepths";
  Triangle a;
  u32* depths;

  KILN_FN void operator()(i64 i) const {
    u32 depth = 0;
    for (auto [e, end] = a.side(i); e < end; ++e) depth = greater(depth, depths[a.columns[e]] + 1);
    depths[i] = depth;
  }
};

/// Turns row i of the matrix into those of L, whose diagonal of ones is left out, and U.
struct FactorRow {
  static constexpr const char* name = "sweep_FactorRow";
  /// A pivot below this share of its row's largest entry is replaced by that entry's magnitude.
  static constexpr f64 least_pivot = 1e-12;
  Triangle a;
  f64* values;
  f64 strengthening;  ///< The factor of the diagonal.
  u32* sign_has_changed;

  KILN_FN void operator()(i64 i) const {
    const EntryRange row = a.row(i);
    f64 largest = 0;
    for (i64 e = row.begin; e < row.end; ++e) largest = greater(largest, op::abs(values[e]));
    f64& pivot = values[a.diagonal[i]];
    const f64 given = pivot;
    pivot *= strengthening;
    for (auto [e, end] = a.side(i); e < end; ++e) {
      const i64 k = a.columns[e];
      values[e] /= values[a.diagonal[k]];
      subtract(values[e], {a.diagonal[k] + 1, a.offsets[k + 1]}, {e + 1, row.end});
    }
    if (op::abs(pivot) <= least_pivot * largest)
      pivot = (given < 0 ? -1 : 1) * (largest > 0 ? largest : 1);
    if (pivot * given < 0) raise_flag(*sign_has_changed);
  }

  /// to -= factor * from, where both have an entry. It leaps through the longer one, so that a
  /// dense row costs little.
  KILN_FN void subtract(f64 factor, EntryRange from, EntryRange to) const {
    while (from.size() > 0 && to.size() > 0) {
      if (a.columns[from.begin] < a.columns[to.begin]) advance(from, a.columns[to.begin]);
      else if (a.columns[to.begin] < a.columns[from.begin]) advance(to, a.columns[from.begin]);
      else values[to.begin++] -= factor * values[from.begin++];
    }
  }

  KILN_FN void advance(EntryRange& range, i32 column) const {
    constexpr i64 longest_walked = 64;
    range.begin += range.size() <= longest_walked ? 1 : first_where(range.size(), [&](i64 k) {
      return a.columns[range.begin + k] >= column;
    });
  }
};

/// Row i of L y = x, or of U y = x. The two vectors may be one.
template <class T>
struct Substitute {
  static constexpr const char* name =
      is_same<T, f32> ? "sweep_Substitute_f32" : "sweep_Substitute_f64";
  Triangle a;
  const f64* values;
  const T* x;
  T* y;

  KILN_FN void operator()(i64 i) const {
    const f64 inverse = a.is_upper ? 1 / values[a.diagonal[i]] : 1;
    const EntryRange side = a.side(i);
    f64 rest = x[i];
    // The row that was found last comes last, so that the fewest operations wait for it.
    for (i64 k = 0; k < side.size(); ++k) {
      const i64 e = a.is_upper ? side.end - 1 - k : side.begin + k;
      rest -= values[e] * y[a.columns[e]];
    }
    y[i] = T(rest * inverse);
  }
};

}  // namespace kiln::skeleton
