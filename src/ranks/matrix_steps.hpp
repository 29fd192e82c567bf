// The steps that rearrange a rank's rows of a matrix.
#pragma once

#include "algebra/team.hpp"
#include "ranks/numbering.hpp"

namespace kiln::skeleton {

/// Row k is a copy of the rank's own row `places[k]`.
struct SelectRows {
  static constexpr const char* name = "step_SelectRows";
  SortedRows<f64> a;
  i64 first_row;
  const i64* places;
  NewRows<f64> to{};

  KILN_FN void operator()(i64 k, RowTeam team) const {
    const EntryRange row = a.row(first_row + places[k]);
    if (to.is_counting) {
      if (team.leads()) to.offsets[k] = row.size();
      return;
    }
    const i64 shift = to.offsets[k] - row.begin;
    team.each(row, [&](i64 e) { to.put(e + shift, a.columns[e], a.values[e]); });
  }
};

/// The offsets of a window's rows, from those of the rank's own rows and of the ghosts'.
struct MergeOffsets {
  static constexpr const char* name = "step_MergeOffsets";
  const i64* own;
  const i64* of_ghosts;  ///< Null if their rows are empty.
  Numbering rows;
  i64* to;

  KILN_FN void operator()(i64 place) const {
    const i64 own_before = lesser(greater(place - rows.below, i64(0)), rows.count);
    to[place] = own[own_before] + (of_ghosts ? of_ghosts[place - own_before] : 0);
  }
};

struct MarkColumns {
  static constexpr const char* name = "step_MarkColumns";
  const i32* columns;
  u8* is_used;

  KILN_FN void operator()(i64 e) const { store_racing(is_used[columns[e]], u8(1)); }
};

/// A rank's own rows. The entries in its own columns lie together, between those of the border.
struct PartedRows {
  SortedRows<f64> a;
  i64 first_row;
  Numbering cols;

  KILN_FN EntryRange whole(i64 i) const { return a.row(first_row + i); }
  KILN_FN EntryRange own(i64 i) const {
    const EntryRange row = whole(i);
    if (row.size() == 0 ||
        (cols.is_own(a.columns[row.begin]) && cols.is_own(a.columns[row.end - 1])))
      return row;
    return {a.lower_bound(first_row + i, cols.below),
            a.lower_bound(first_row + i, cols.below + cols.count)};
  }
};

struct CountOwnColumns {
  static constexpr const char* name = "step_CountOwnColumns";
  PartedRows from;
  i64* lengths;
  i64* has_border;

  KILN_FN void operator()(i64 i) const {
    const i64 length = from.own(i).size();
    lengths[i] = length;
    has_border[i] = length < from.whole(i).size();
  }
};

template <class T>
struct PartRows {
  static constexpr const char* name = KILN_TYPED_STEP_NAME(PartRows);
  PartedRows from;
  f64 scale;
  const i64* numbers;  ///< The running count of the rows that have a border.
  NewRows<T> own, border;
  i64* border_rows;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const EntryRange row = from.whole(i);
    const EntryRange inside = from.own(i);
    const auto copy = [&](EntryRange entries, NewRows<T> to, i64 first, i64 column_shift) {
      team.each(entries, [&](i64 e) {
        to.columns[first + (e - entries.begin)] = i32(from.a.columns[e] - column_shift);
        to.values[first + (e - entries.begin)] = T(scale * from.a.values[e]);
      });
    };
    copy(inside, own, own.offsets[i], from.cols.below);
    if (inside.size() == row.size()) return;
    const i64 first = row.begin - own.offsets[i];
    copy({row.begin, inside.begin}, border, first, 0);
    copy({inside.end, row.end}, border, first + (inside.begin - row.begin), from.cols.count);
    if (!team.leads()) return;
    border.offsets[numbers[i]] = first;
    border_rows[numbers[i]] = i;
  }
};

struct NumberBorderRows {
  static constexpr const char* name = "step_NumberBorderRows";
  const i64* rows;
  i32* numbers;

  KILN_FN void operator()(i64 k) const { numbers[rows[k]] = i32(k); }
};

/// The reverse of `PartRows`.
struct JoinRows {
  static constexpr const char* name = "step_JoinRows";
  SortedRows<f64> own, border;
  const i32* numbers;  ///< Of each own row in the border, or -1.
  Numbering rows, cols;
  i64 column_shift;  ///< From the columns of `own` to places.
  NewRows<f64> to{};

  KILN_FN void operator()(i64 place, RowTeam team) const {
    const i64 i = place - rows.below;
    const bool is_own = rows.is_own(place);
    const EntryRange inside = is_own ? own.row(i) : EntryRange{};
    const EntryRange outside = is_own && numbers[i] >= 0 ? border.row(numbers[i]) : EntryRange{};
    if (to.is_counting) {
      if (team.leads()) to.offsets[place] = inside.size() + outside.size();
      return;
    }
    const i64 first = to.offsets[place];
    const i64 before =
        outside.size() > 0 ? border.lower_bound(numbers[i], cols.below) - outside.begin : 0;
    team.each(inside, [&](i64 e) {
      to.columns[first + before + (e - inside.begin)] = i32(own.columns[e] + column_shift);
      to.values[first + before + (e - inside.begin)] = own.values[e];
    });
    team.each(outside, [&](i64 e) {
      const i64 k = e - outside.begin;
      to.put(first + k + (k < before ? 0 : inside.size()), cols.place_of_ghost(border.columns[e]),
             border.values[e]);
    });
  }
};

/// y[rows[k]] += factor * weights[rows[k]] * part[k].
template <class T>
struct AddBorderPart {
  static constexpr const char* name = KILN_TYPED_STEP_NAME(AddBorderPart);
  const T* part;
  const i64* rows;
  T factor;
  const T* weights;  ///< Null for ones.
  T* y;

  KILN_FN void operator()(i64 k) const {
    const i64 i = rows[k];
    y[i] += (weights ? factor * weights[i] : factor) * part[k];
  }
};

/// Step k deals a stretch of the values to the two parts.
template <class T>
struct PartValues {
  static constexpr const char* name = KILN_TYPED_STEP_NAME(PartValues);
  static constexpr i64 stretch = 32;
  const T* values;
  i64 count;
  const i64* of_border;  ///< The rising positions of the border's values.
  i64 border_count;
  T* own;
  T* border;

  KILN_FN void operator()(i64 k) const {
    i64 dealt = first_where(border_count, [&](i64 b) { return of_border[b] >= k * stretch; });
    for (i64 e = k * stretch; e < lesser(count, (k + 1) * stretch); ++e) {
      if (dealt < border_count && of_border[dealt] == e) border[dealt++] = values[e];
      else own[e - dealt] = values[e];
    }
  }
};

}  // namespace kiln::skeleton
