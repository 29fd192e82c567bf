// The steps that several preconditioners share. See algebra/building.hpp.
#pragma once

#include "algebra/team.hpp"
#include "kernels/operators.hpp"
#include "ranks/numbering.hpp"

namespace kiln::skeleton {

struct TakeDiagonal {
  static constexpr const char* name = "step_TakeDiagonal";
  SortedRows<f64> a;
  f64* diagonal;

  KILN_FN void operator()(i64 i) const { diagonal[i] = a.at(i, i); }
};

struct FindLargestEntries {
  static constexpr const char* name = "step_FindLargestEntries";
  SortedRows<f64> a;
  f64* largest;  ///< In magnitude, of each row.

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const f64 most = team.max(a.row(i), 0.0, [&](i64 e) { return op::abs(a.values[e]); });
    if (team.leads()) largest[i] = most;
  }
};

/// Step k looks at one of some scattered places, and says which sizes of node fit there. Only
/// the rank that has that row answers, from those of its node that it has.
struct SampleNodes {
  static constexpr const char* name = "step_SampleNodes";
  static constexpr int largest = 8;
  SortedPattern a;
  Numbering window;
  i64 rows;      ///< Of all ranks.
  u32* fitting;  ///< Bit s is set if the s rows of that place's node have the same columns.

  KILN_FN void operator()(i64 k) const {
    const i64 place = scattered_row(k, rows);
    u32 sizes = 0;
    for (int size = 2; size <= largest && window.owns_index(place); ++size) {
      bool fits = rows % size == 0;
      for (int r = 1; r < size && fits; ++r) fits = is_like_the_one_before(place / size * size + r);
      sizes |= u32(fits) << size;
    }
    fitting[k] = sizes;
  }

  KILN_FN bool is_like_the_one_before(i64 index) const {
    constexpr i64 most_compared = 16;
    if (!window.owns_index(index - 1) || !window.owns_index(index)) return true;
    const i64 i = window.place_of(index);
    const EntryRange before = a.row(i - 1);
    const EntryRange own = a.row(i);
    bool is_alike = before.size() == own.size();
    for (i64 k = 0; is_alike && k < lesser(own.size(), most_compared); ++k)
      is_alike = a.columns[before.begin + k] == a.columns[own.begin + k];
    return is_alike;
  }
};

/// Step i writes offset i, and the entry of row i.
struct GroupRows {
  static constexpr const char* name = "step_GroupRows";
  i64 rows;
  int size;
  NewRows<f64> to;

  KILN_FN void operator()(i64 i) const {
    to.offsets[i] = i;
    if (i < rows) to.put(i, i / size, 1);
  }
};

template <class T>
struct TakeColumn {
  static constexpr const char* name = KILN_TYPED_STEP_NAME(TakeColumn);
  const f64* block;
  int width;
  int column;
  T* to;

  KILN_FN void operator()(i64 i) const { to[i] = T(block[i * width + column]); }
};

}  // namespace kiln::skeleton
