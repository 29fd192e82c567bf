// Steps that group a matrix's rows, and list the columns of each window. See runtime/step.hpp.
#pragma once

#include "families/spmv/host/sum_steps.hpp"

namespace kiln::skeleton {

/// A cell is named after the row that was its seed.
constexpr u32 no_cell = ~0U;

KILN_FN u32 scrambled(u32 bits) {
  bits = (bits ^ bits >> 16) * 0x45d9f3bU;
  bits = (bits ^ bits >> 16) * 0x45d9f3bU;
  return bits ^ bits >> 16;
}

struct NumberRows {
  static constexpr const char* name = "step_NumberRows";
  i32* order;
  u32* centres;

  KILN_FN void operator()(i64 r) const { centres[r] = order[r] = i32(r); }
};

struct SeedCells {
  static constexpr const char* name = "step_SeedCells";
  u32 cell_size;
  u32* cells;

  KILN_FN void operator()(i64 r) const {
    cells[r] = scrambled(u32(r)) < ~0U / cell_size ? u32(r) : no_cell;
  }
};

/// A row with no cell joins the lowest among those of its columns. In the first round seeds choose
/// too, so that rows with the same columns always stay together.
struct GrowCells {
  static constexpr const char* name = "step_GrowCells";
  Csr csr;
  i64 longest;  ///< A longer row would join distant cells.
  bool is_first;
  const u32* cells;
  u32* grown;
  i64* has_grown;  ///< Null if nobody asks.

  KILN_FN void operator()(i64 r) const {
    u32 cell = cells[r];
    if ((is_first || cell == no_cell) && row_length(csr, r) <= longest) {
      for (i64 e = row_start(csr, r), end = row_start(csr, r + 1); e < end; ++e)
        cell = lesser(cell, cells[column_at(csr, e)]);
      if (has_grown && cell != no_cell) report(has_grown, r);
    }
    grown[r] = cell;
  }
};

/// Moves each finer cell, whole, into the cell that holds its seed.
struct JoinCells {
  static constexpr const char* name = "step_JoinCells";
  const u32* cells;
  u32* centres;

  KILN_FN void operator()(i64 k) const {
    if (cells[centres[k]] != no_cell) centres[k] = cells[centres[k]];
  }
};

/// A key for each entry: its window, then its column. The overflow counts as a last window.
struct KeyEntries {
  static constexpr const char* name = "step_KeyEntries";
  Csr csr;
  const i32* order;
  i64 longest;
  u64* keys;

  KILN_FN void operator()(i64 k) const {
    const i64 r = order ? order[k] : k;
    if (row_length(csr, r) > longest) return;
    for (i64 e = row_start(csr, r), end = row_start(csr, r + 1); e < end; ++e)
      keys[e] = u64(k / tuning::hll_window) << 32 | u32(column_at(csr, e));
  }
};

/// Sorted keys, in chunks.
struct SortedKeys {
  const u64* keys;
  i64 count;
  i64* distinct;  ///< First those of each chunk, then those before it.

  /// Calls f with each new key of a chunk, up to `end`.
  template <class F>
  KILN_FN void each_distinct(i64 chunk, i64 end, F f) const {
    for (i64 k = chunk * sum_chunk; k < lesser(end, (chunk + 1) * sum_chunk); ++k) {
      if (k == 0 || keys[k] != keys[k - 1]) f(keys[k]);
    }
  }
};

struct CountDistinct : SortedKeys {
  static constexpr const char* name = "step_CountDistinct";

  KILN_FN void operator()(i64 chunk) const {
    i64 found = 0;
    each_distinct(chunk, count, [&](u64) { ++found; });
    distinct[chunk] = found;
  }
};

struct ListDistinct : SortedKeys {
  static constexpr const char* name = "step_ListDistinct";
  i32* columns;

  KILN_FN void operator()(i64 chunk) const {
    i64 next = distinct[chunk];
    each_distinct(chunk, count, [&](u64 key) { columns[next++] = i32(key); });
  }
};

struct FindStages : SortedKeys {
  static constexpr const char* name = "step_FindStages";
  u32* stages;

  KILN_FN void operator()(i64 window) const {
    const i64 first = first_where(count, [&](i64 k) { return i64(keys[k] >> 32) >= window; });
    i64 before = distinct[first / sum_chunk];
    each_distinct(first / sum_chunk, first, [&](u64) { ++before; });
    stages[window] = u32(before);
  }
};

}  // namespace kiln::skeleton
