// Steps that check, cut and rearrange CSR arrays. See runtime/step.hpp.
#pragma once

#include "families/spmv/stored_row.hpp"

namespace kiln::skeleton {

/// Makes a plain copy of one value of either width.
KILN_FN void move_value(void* to, i64 at, const void* from, const Codebook* book, i64 source,
                        bool wide) {
  if (wide) static_cast<f64*>(to)[at] = value_at<f64>(from, book, source);
  else static_cast<f32*>(to)[at] = value_at<f32>(from, book, source);
}

KILN_FN i64 row_length(const Csr& csr, i64 row) {
  return row_start(csr, row + 1) - row_start(csr, row);
}

/// Threads that report the same kind of thing race, and any of their reports will do.
KILN_FN void report(volatile i64* finding, i64 index) {
  if (*finding == 0) *finding = index + 1;
}

/// Each is 0, or 1 + an index at which it was seen.
struct Findings {
  i64 bad_offset;
  i64 bad_column;
  i64 bad_row;
  i64 not_one;
};

struct CheckOffsets {
  static constexpr const char* name = "step_CheckOffsets";
  Csr csr;
  i64 entries;
  Findings* findings;

  KILN_FN void operator()(i64 r) const {
    const i64 start = row_start(csr, r);
    const bool fine =
        (r > 0 || start == 0) && (r < csr.rows ? start <= row_start(csr, r + 1) : start == entries);
    if (!fine) report(&findings->bad_offset, r);
  }
};

struct CheckEntries {
  static constexpr const char* name = "step_CheckEntries";
  Csr csr;
  const i32* rows;  ///< Of triplets, or null.
  i64 cols;
  bool wide;
  bool skips_negative;
  Findings* findings;

  KILN_FN void operator()(i64 e) const {
    const i64 column =
        csr.wide_columns ? reinterpret_cast<const i64*>(csr.columns)[e] : csr.columns[e];
    if (skips_negative && (column < 0 || rows[e] < 0)) return;
    if (column < csr.base || column - csr.base >= cols) report(&findings->bad_column, e);
    if (rows && (rows[e] < 0 || rows[e] >= csr.rows)) report(&findings->bad_row, e);
    // Most matrices show a value other than 1 at once; the rest of their values need not be read.
    if (!csr.values || findings->not_one) return;
    const bool one = wide ? static_cast<const f64*>(csr.values)[e] == 1
                          : static_cast<const f32*>(csr.values)[e] == 1;
    if (!one) report(&findings->not_one, e);
  }
};

/// Writes zero-based offsets of either width.
struct CopyOffsets {
  static constexpr const char* name = "step_CopyOffsets";
  Csr csr;
  void* to;
  bool wide;

  KILN_FN void operator()(i64 r) const {
    if (wide) static_cast<i64*>(to)[r] = row_start(csr, r);
    else static_cast<i32*>(to)[r] = i32(row_start(csr, r));
  }
};

/// Writes zero-based 32-bit columns, and values; either may be left out.
struct CopyEntries {
  static constexpr const char* name = "step_CopyEntries";
  Csr csr;
  i32* columns;
  void* values;
  bool wide;

  KILN_FN void operator()(i64 e) const {
    if (columns) columns[e] = original_column(csr, e);
    if (values) move_value(values, e, csr.values, csr.book, e, wide);
  }
};

/// Finds where each balanced tile starts: see families/spmv/cuda/csr_balanced.cuh.
struct CutTiles {
  static constexpr const char* name = "step_CutTiles";
  Csr csr;
  i64 longest_whole_row;
  Tile* tiles;

  KILN_FN void operator()(i64 t) const {
    const i64 items = t * csr.tile_items;
    const i64 row =
        first_where(csr.rows, [&](i64 r) { return r + row_start(csr, r + 1) >= items; });
    const bool cuts = row < csr.rows && row_length(csr, row) > longest_whole_row;
    tiles[t] = {cuts ? items - row : row_start(csr, row), row};
  }
};

struct SampledRow {
  static constexpr int most_columns = 32;
  i64 length;
  i32 columns[most_columns];
};

/// Copies the start of each row in some evenly spaced groups of 32.
struct SampleRows {
  static constexpr const char* name = "step_SampleRows";
  Csr csr;
  i64 all_groups;
  i64 groups;
  SampledRow* sample;

  KILN_FN void operator()(i64 k) const {
    const i64 r = k / 32 * all_groups / groups * 32 + k % 32;
    SampledRow& row = sample[k];
    row.length = r < csr.rows ? row_length(csr, r) : 0;
    for (int e = 0; e < row.most_columns; ++e)
      row.columns[e] = e < row.length ? column_at(csr, row_start(csr, r) + e) : 0;
  }
};

struct RowsOfEntries {
  static constexpr const char* name = "step_RowsOfEntries";
  Csr csr;
  i32* rows;

  KILN_FN void operator()(i64 e) const { rows[e] = i32(row_at(csr, e)); }
};

}  // namespace kiln::skeleton
