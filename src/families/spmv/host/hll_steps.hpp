// Steps that turn CSR into HLL and back. A place is a lane of a hack; entries keep their order
// within a row. See runtime/step.hpp.
#pragma once

#include "families/spmv/host/sum_steps.hpp"

namespace kiln::skeleton {

/// The length of each row, or `absent` past the end and beyond `limit`.
struct MeasureRows {
  static constexpr const char* name = "step_MeasureRows";
  Csr csr;
  i64 limit;
  u16* lengths;

  KILN_FN void operator()(i64 r) const {
    lengths[r] = r < csr.rows && row_length(csr, r) <= limit ? u16(row_length(csr, r)) : absent;
  }
};

/// Orders rows by length; absent ones rank lowest.
KILN_FN u16 length_rank(u16 length) { return u16(length + 1); }

/// Decides whether a window has enough padding to be worth sorting.
struct JudgeWindows {
  static constexpr const char* name = "step_JudgeWindows";
  const u16* lengths;
  int hack_size;
  bool* sorts;

  KILN_FN void operator()(i64 window) const {
    int entries = 0;
    int padded = 0;
    int width = 0;
    int present = 0;
    for (int k = 0; k < tuning::hll_window; ++k) {
      const int length = length_rank(lengths[window * tuning::hll_window + k]) - 1;
      entries += greater(length, 0);
      present += length >= 0;
      width = greater(width, length);
      if (((k + 1) & (hack_size - 1)) == 0) {
        padded += width * present;
        width = present = 0;
      }
    }
    sorts[window] = (padded - entries) * tuning::hll_sort_gain > padded;
  }
};

/// Gives each row its place: in a sorted window, after all longer rows and all earlier ones as
/// long.
struct PlaceRows {
  static constexpr const char* name = "step_PlaceRows";
  const u16* lengths;
  const bool* sorts;
  Lane* lanes;

  KILN_FN void operator()(i64 r) const {
    const int own = int(r % tuning::hll_window);
    const u16* window = lengths + (r - own);
    int place = own;
    if (sorts[r / tuning::hll_window]) {
      place = 0;
      for (int k = 0; k < tuning::hll_window; ++k) {
        place += length_rank(window[k]) + (k < own) > length_rank(window[own]);
      }
    }
    lanes[r - own + place] = {window[own], u16(own)};
  }
};

struct RowShape {
  i32 least;
  i32 greatest;
  bool pairs;    ///< Its columns come in runs of two.
  bool triples;  ///< Or of three.
  bool follows;  ///< It is the row of the place before, moved one down and one to the right.
};

struct ShapeRows {
  static constexpr const char* name = "step_ShapeRows";
  Csr csr;
  const Lane* lanes;
  RowShape* shapes;

  KILN_FN void operator()(i64 place) const {
    const Lane lane = lanes[place];
    const int length = lane.length == absent ? 0 : lane.length;
    const i64 start = length > 0 ? row_start(csr, row_of(place, lane)) : 0;
    const bool next = lane.length != absent && lane.row > 0 && place > 0 &&
                      lanes[place - 1].row + 1 == lane.row && lanes[place - 1].length == length;
    RowShape shape{0x7fffffff, -1, length % 2 == 0, length % 3 == 0, next};
    i32 previous = 0;
    for (int k = 0; k < length; ++k) {
      const i32 column = column_at(csr, start + k);
      shape.least = lesser(shape.least, column);
      shape.greatest = greater(shape.greatest, column);
      shape.pairs &= k % 2 == 0 || column - 1 == previous;
      shape.triples &= k % 3 == 0 || column - 1 == previous;
      shape.follows = shape.follows && column - 1 == column_at(csr, start - length + k);
      previous = column;
    }
    shapes[place] = shape;
  }
};

/// Picks the smallest coding that holds a hack's columns, and measures what the hack needs.
struct ShapeHacks {
  static constexpr const char* name = "step_ShapeHacks";
  Csr csr;
  const Lane* lanes;
  const RowShape* shapes;
  int hack_size;
  Hack* hacks;
  Extent* extents;

  KILN_FN void operator()(i64 h) const {
    RowShape all{0x7fffffff, -1, true, true, true};
    Extent extent{};
    for (i64 place = h * hack_size; place < (h + 1) * hack_size; ++place) {
      const RowShape shape = shapes[place];
      all = {lesser(all.least, shape.least), greater(all.greatest, shape.greatest),
             all.pairs && shape.pairs, all.triples && shape.triples,
             all.follows && (shape.follows || place == h * hack_size)};
      const Lane lane = lanes[place];
      if (lane.length != absent) {
        extent.slots = greater(extent.slots, i64(lane.length));
      } else if (row_of(place, lane) < csr.rows) {
        extent += {0, 0, 1, row_length(csr, row_of(place, lane)), 0};
      }
    }
    Hack hack{0, 0, 0, u16(extent.slots), u8(all.triples ? 3 : 1), Coding::wide};
    i64 index_bytes = 4 * extent.slots / hack.run * hack_size;
    if (all.follows) {
      hack = {0, 0, 0, hack.width, 1, Coding::diagonal};
      index_bytes = 4 * extent.slots;
    } else if (extent.slots > 0 && all.greatest - all.least <= 0xffff) {
      hack = {0, 0, all.least, hack.width, u8(all.triples ? 3 : all.pairs ? 2 : 1), Coding::narrow};
      index_bytes = 2 * extent.slots / hack.run * hack_size;
    }
    extent.index_units = divide_up(index_bytes, index_unit);
    extent.longest = hack.width;
    hacks[h] = hack;
    extents[h] = extent;
  }
};

/// Gives each hack its memory, and lists its overflow rows. `extents` are prefixes by now.
struct SeatHacks {
  static constexpr const char* name = "step_SeatHacks";
  Csr csr;
  const Lane* lanes;
  const Extent* extents;
  int hack_size;
  Hack* hacks;
  i32* overflow_rows;
  i64* overflow_offsets;

  KILN_FN void operator()(i64 h) const {
    Extent before = extents[h];
    hacks[h].first_slot = u32(before.slots);
    hacks[h].first_index = u32(before.index_units);
    for (i64 place = h * hack_size; overflow_rows && place < (h + 1) * hack_size; ++place) {
      const i64 row = row_of(place, lanes[place]);
      if (lanes[place].length != absent || row >= csr.rows) continue;
      before += {0, 0, 1, row_length(csr, row), 0};
      overflow_rows[before.overflow_rows - 1] = i32(row);
      overflow_offsets[before.overflow_rows] = before.overflow_entries;
    }
  }
};

/// What the steps between the two layouts share.
struct Conversion {
  Matrix hll;
  Csr csr;
  int hack_size;
  bool wide;
  bool with_columns;
};

/// Writes a lane's values, and zeros as padding; with `with_columns`, its indices too.
struct FillLanes : Conversion {
  static constexpr const char* name = "step_FillLanes";

  KILN_FN void operator()(i64 place) const {
    const Hack hack = hll.hacks[place / hack_size];
    const int lane = int(place % hack_size);
    const i64 row = row_of(place, hll.lanes[place]);
    const int length = hll.lanes[place].length == absent ? 0 : hll.lanes[place].length;
    const i64 start = length > 0 ? row_start(csr, row) : 0;
    if (hll.values && wide) fill_values<f64>(hack, lane, start, length);
    if (hll.values && !wide) fill_values<f32>(hack, lane, start, length);
    if (!with_columns) return;
    auto* wide_indices = const_cast<i32*>(indices_of<i32>(hll, hack));
    auto* narrow_indices = const_cast<u16*>(indices_of<u16>(hll, hack));
    if (hack.coding == Coding::diagonal) {
      for (int k = lane; k < length; k += hack_size)
        wide_indices[k] = i32(column_at(csr, start + k) - row);
      return;
    }
    for (i64 k = 0, at = lane; k < hack.width; k += hack.run, at += hack_size) {
      const i32 index = k < length ? column_at(csr, start + k) - hack.base : 0;
      if (hack.coding == Coding::narrow) narrow_indices[at] = u16(index);
      else wide_indices[at] = index;
    }
  }

  /// Reads a few values at once, so that a line of the CSR is fetched once, not once for each
  /// value.
  template <class T>
  KILN_FN void fill_values(const Hack& hack, int lane, i64 start, int length) const {
    constexpr int batch = 8;
    T* to =
        static_cast<T*>(const_cast<void*>(hll.values)) + i64(hack.first_slot) * hack_size + lane;
    const T* from = static_cast<const T*>(csr.values);
    for (int first = 0; first < hack.width; first += batch) {
      T held[batch];
      for (int k = 0; k < batch; ++k)
        held[k] = first + k >= length ? 0 : from ? from[start + first + k] : 1;
      for (int k = 0; k < batch; ++k) {
        if (first + k < hack.width) to[i64(first + k) * hack_size] = held[k];
      }
    }
  }
};

/// Copies one entry of the overflow from the CSR, or with `back` to it.
struct MoveOverflow : Conversion {
  static constexpr const char* name = "step_MoveOverflow";
  bool back;

  KILN_FN void operator()(i64 e) const {
    const i64 r = row_at(hll.csr, e);
    const i64 other = row_start(csr, hll.overflow_rows[r]) + (e - row_start(hll.csr, r));
    const Csr& from = back ? hll.csr : csr;
    const Csr& to = back ? csr : hll.csr;
    if (with_columns)
      const_cast<i32*>(to.columns)[back ? other : e] = column_at(from, back ? e : other);
    if (to.values)
      move_value(const_cast<void*>(to.values), back ? other : e, from.values, back ? e : other,
                 wide);
  }
};

/// Writes the length of each row; the indices past the places are those of the overflow.
struct RecoverLengths {
  static constexpr const char* name = "step_RecoverLengths";
  Matrix hll;
  i64 places;
  i64* lengths;

  KILN_FN void operator()(i64 i) const {
    if (i >= places) lengths[hll.overflow_rows[i - places]] = row_length(hll.csr, i - places);
    else if (hll.lanes[i].length != absent) lengths[row_of(i, hll.lanes[i])] = hll.lanes[i].length;
  }
};

struct RecoverEntries : Conversion {
  static constexpr const char* name = "step_RecoverEntries";

  KILN_FN void operator()(i64 place) const {
    if (hll.lanes[place].length == absent) return;
    const Hack hack = hll.hacks[place / hack_size];
    const i64 lane = place % hack_size;
    const i64 row = row_of(place, hll.lanes[place]);
    const i64 start = row_start(csr, row);
    for (i64 k = 0; k < hll.lanes[place].length; ++k) {
      const i64 at = k / hack.run * hack_size + lane;
      const i64 first = hack.coding == Coding::diagonal ? row + indices_of<i32>(hll, hack)[k]
                        : hack.coding == Coding::narrow ? hack.base + indices_of<u16>(hll, hack)[at]
                                                        : indices_of<i32>(hll, hack)[at];
      const_cast<i32*>(csr.columns)[start + k] = i32(first + k % hack.run);
      move_value(const_cast<void*>(csr.values), start + k, hll.values,
                 (hack.first_slot + k) * hack_size + lane, wide);
    }
  }
};

}  // namespace kiln::skeleton
