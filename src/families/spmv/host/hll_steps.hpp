// Steps that turn CSR into HLL and back. A place is a lane of a hack; entries keep their order
// within a row. See runtime/step.hpp.
#pragma once

#include "families/spmv/host/sum_steps.hpp"

namespace kiln::skeleton {

/// The length of each row of the windows, or `absent` past the end and beyond `limit`.
struct MeasureRows {
  static constexpr const char* name = "step_MeasureRows";
  Csr csr;
  const i32* order;
  i64 limit;
  u16* lengths;

  KILN_FN void operator()(i64 k) const {
    const i64 r = order ? order[k] : k;
    lengths[k] = r < csr.rows && row_length(csr, r) <= limit ? u16(row_length(csr, r)) : absent;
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
    lanes[r - own + place] = {window[own], u8(own), 0};
  }
};

KILN_FN int length_of(Lane lane) { return lane.length == absent ? 0 : lane.length; }

struct RowShape {
  i32 least;
  i32 greatest;
  u16 scattered;
  bool pairs;    ///< Its columns come in runs of two.
  bool triples;  ///< Or of three.
  bool repeats;  ///< It has the columns of the place before.
  bool follows;  ///< It is the row of the place before, moved one down and one to the right.
};

struct ShapeRows {
  static constexpr const char* name = "step_ShapeRows";
  Csr csr;
  Matrix hll;
  RowShape* shapes;

  KILN_FN void operator()(i64 place) const {
    const Lane lane = hll.lanes[place];
    const Lane before = place > 0 ? hll.lanes[place - 1] : Lane{absent, 0, 0};
    const int length = length_of(lane);
    const int common = lesser(length, length_of(before));
    const i64 start = length > 0 ? row_start(csr, row_of(hll, place, lane)) : 0;
    const i64 above = common > 0 ? row_start(csr, row_of(hll, place - 1, before)) : 0;
    const bool next =
        lane.length != absent && before.length == length && before.row + 1 == lane.row;
    RowShape shape{0x7fffffff, -1, 0, length % 2 == 0, length % 3 == 0, length == length_of(before),
                   next};
    i32 previous = 0;
    for (int k = 0; k < length; ++k) {
      const i32 column = column_at(csr, start + k);
      const i32 distance = k < common ? column - column_at(csr, above + k) : 0x7fffffff;
      shape.least = lesser(shape.least, column);
      shape.greatest = greater(shape.greatest, column);
      shape.scattered += distance > tuning::near_columns || distance < -tuning::near_columns;
      shape.pairs &= k % 2 == 0 || column - 1 == previous;
      shape.triples &= k % 3 == 0 || column - 1 == previous;
      shape.repeats &= distance == 0;
      shape.follows &= distance == 1;
      previous = column;
    }
    shapes[place] = shape;
  }
};

/// Picks the smallest coding that holds a hack's columns, and measures what the hack needs.
struct ShapeHacks {
  static constexpr const char* name = "step_ShapeHacks";
  Csr csr;
  Matrix hll;
  const RowShape* shapes;
  int hack_size;
  bool shares;  ///< Some lanes of a hack may share a pattern while others do not.
  Extent* extents;

  KILN_FN void operator()(i64 h) const {
    const i64 first = h * hack_size;
    RowShape all{0x7fffffff, -1, 0, true, true, true, true};
    Extent extent{};
    int patterns = 0;
    int diagonals = 0;
    for (i64 place = first; place < first + hack_size; ++place) {
      const RowShape shape = shapes[place];
      all.least = lesser(all.least, shape.least);
      all.greatest = greater(all.greatest, shape.greatest);
      all.pairs &= shape.pairs;
      all.triples &= shape.triples;
      patterns += starts_pattern(place, false);
      diagonals += starts_pattern(place, true);
      const Lane lane = hll.lanes[place];
      extent.slots = greater(extent.slots, i64(length_of(lane)));
      extent.scattered += shape.scattered;
      if (lane.length == absent && row_of(hll, place, lane) < csr.rows)
        extent += {0, 0, 1, row_length(csr, row_of(hll, place, lane)), 0, 0};
    }
    Hack hack = by_columns(all, first);
    const bool may_be_diagonal = !hll.stages && (shares || diagonals == 1);
    if (may_be_diagonal && 4 * diagonals * hack.run <= index_bytes(hack) * patterns) {
      hack = coded(Coding::diagonal, 1, 0);
      patterns = diagonals;
    }
    hack.width = u16(extent.slots);
    hack.last_pattern = u8(patterns - 1);
    extent.index_units =
        divide_up(extent.slots / hack.run * patterns * index_bytes(hack), index_unit);
    extent.longest = hack.width;
    const_cast<Hack*>(hll.hacks)[h] = hack;
    extents[h] = extent;
    for (i64 place = first, started = 0; place < first + hack_size; ++place) {
      started += starts_pattern(place, hack.coding == Coding::diagonal);
      const_cast<Lane*>(hll.lanes)[place].pattern = u8(started - 1);
    }
  }

  static KILN_FN Hack coded(Coding coding, int run, i32 base) {
    Hack hack{};
    hack.coding = coding;
    hack.run = run;
    hack.base = base;
    return hack;
  }

  static KILN_FN int index_bytes(Hack hack) { return hack.coding == Coding::narrow ? 2 : 4; }

  KILN_FN bool starts_pattern(i64 place, bool diagonal) const {
    if ((place & (hack_size - 1)) == 0) return true;
    return diagonal ? !shapes[place].follows : !shares || !shapes[place].repeats;
  }

  KILN_FN Hack by_columns(RowShape all, i64 place) const {
    const bool narrow =
        all.greatest >= 0 && (hll.stages ? Stage(hll, place / tuning::hll_window).count > 0
                                         : all.greatest - all.least <= 0xffff);
    if (!narrow) return coded(Coding::wide, all.triples ? 3 : 1, 0);
    return coded(Coding::narrow, all.triples ? 3 : all.pairs ? 2 : 1, hll.stages ? 0 : all.least);
  }
};

/// Gives each hack its memory, and lists its overflow rows. `extents` are prefixes by now.
struct SeatHacks {
  static constexpr const char* name = "step_SeatHacks";
  Csr csr;
  Matrix hll;
  const Extent* extents;
  int hack_size;
  i32* overflow_rows;
  i64* overflow_offsets;

  KILN_FN void operator()(i64 h) const {
    Extent before = extents[h];
    auto* hacks = const_cast<Hack*>(hll.hacks);
    hacks[h].first_slot = u32(before.slots);
    hacks[h].first_index = u32(before.index_units);
    for (i64 place = h * hack_size; overflow_rows && place < (h + 1) * hack_size; ++place) {
      const i64 row = row_of(hll, place, hll.lanes[place]);
      if (hll.lanes[place].length != absent || row >= csr.rows) continue;
      before += {0, 0, 1, row_length(csr, row), 0, 0};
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
    const i64 row = row_of(hll, place, hll.lanes[place]);
    const int length = length_of(hll.lanes[place]);
    const i64 start = length > 0 ? row_start(csr, row) : 0;
    if (hll.values && wide) fill_values<f64>(hack, lane, start, length);
    if (hll.values && !wide) fill_values<f32>(hack, lane, start, length);
    const int pattern = hll.lanes[place].pattern;
    if (!with_columns || (lane > 0 && hll.lanes[place - 1].pattern == pattern)) return;
    auto* wide_indices = const_cast<i32*>(indices_of<i32>(hll, hack));
    auto* narrow_indices = const_cast<u16*>(indices_of<u16>(hll, hack));
    for (i64 k = 0, at = pattern; k < hack.width; k += hack.run, at += hack.last_pattern + 1) {
      const i32 index = k < length ? index_of(column_at(csr, start + k), hack, place, row) : 0;
      if (hack.coding == Coding::narrow) narrow_indices[at] = u16(index);
      else wide_indices[at] = index;
    }
  }

  KILN_FN i32 index_of(i32 column, const Hack& hack, i64 place, i64 row) const {
    if (hack.coding == Coding::diagonal) return i32(column - row);
    if (hack.coding == Coding::wide || !hll.stages) return column - hack.base;
    const Stage stage(hll, place / tuning::hll_window);
    return i32(first_where(stage.count, [&](i64 k) { return stage.columns[k] >= column; }));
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
      move_value(const_cast<void*>(to.values), back ? other : e, from.values, from.book,
                 back ? e : other, wide);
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
    else if (hll.lanes[i].length != absent)
      lengths[row_of(hll, i, hll.lanes[i])] = hll.lanes[i].length;
  }
};

struct RecoverEntries : Conversion {
  static constexpr const char* name = "step_RecoverEntries";
  int lane_bits;  ///< On a GPU, several threads share a row, to write whole sectors.

  KILN_FN void operator()(i64 thread) const {
    const int lanes = 1 << lane_bits;
    const LaneRow row(hll, thread >> lane_bits);
    const i64 start = row.length > 0 ? row_start(csr, row.number) : 0;
    for (int k = int(thread & (lanes - 1)); k < row.length; k += lanes) {
      const_cast<i32*>(csr.columns)[start + k] = row.column(k);
      move_value(const_cast<void*>(csr.values), start + k, hll.values, hll.book, row.slot(k), wide);
    }
  }
};

}  // namespace kiln::skeleton
