// Reading the sparse layouts of layout.hpp.
#pragma once

#include "families/spmv/row.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

KILN_FN i64 row_start(const Csr& csr, i64 row) {
  const i64 stored = csr.wide_offsets ? static_cast<const i64*>(csr.offsets)[row]
                                      : static_cast<const i32*>(csr.offsets)[row];
  return stored - csr.base;
}

KILN_FN i32 column_at(const Csr& csr, i64 entry) {
  return csr.columns[entry << csr.wide_columns] - csr.base;
}

/// The first k in [0, count) for which `reached(k)` holds, or count.
template <class Predicate>
KILN_FN i64 first_where(i64 count, Predicate reached) {
  i64 low = 0;
  while (low < count) {
    const i64 middle = low + (count - low) / 2;
    if (reached(middle)) count = middle;
    else low = middle + 1;
  }
  return low;
}

/// The row that holds an entry.
KILN_FN i64 row_at(const Csr& csr, i64 entry) {
  return first_where(csr.rows, [&](i64 row) { return row_start(csr, row + 1) > entry; });
}

/// A column as the caller gave it, also where popular ones are renumbered.
KILN_FN i32 original_column(const Csr& csr, i64 entry) {
  const i32 column = column_at(csr, entry);
  return column < 0 ? csr.popular[~column] : column;
}

/// The value that was stored, in any coding.
template <class T>
KILN_FN T value_at(const void* values, const Codebook* book, i64 at) {
  if (!values) return 1;
  if (!book || book->coding == ValueCoding::plain) return static_cast<const T*>(values)[at];
  if (book->coding == ValueCoding::single) return static_cast<const f32*>(values)[at];
  return bit_cast<T>(Bits<T>(book->dictionary[static_cast<const u8*>(values)[at]]));
}

static_assert(tuning::hll_window <= 256, "a lane names its row by one byte");

/// The row that an HLL lane holds, in a matrix with no `order`.
KILN_FN i64 row_of(i64 place, Lane lane) { return (place & -i64(tuning::hll_window)) + lane.row; }

/// The same in any matrix.
KILN_FN i64 row_of(const Matrix& matrix, i64 place, Lane lane) {
  return matrix.order ? matrix.order[row_of(place, lane)] : row_of(place, lane);
}

/// The columns that a window's narrow indices name: none if they are too many to stage.
struct Stage {
  const i32* columns;
  int count;

  KILN_FN Stage(const Matrix& matrix, i64 window)
      : columns(matrix.staged + matrix.stages[window]),
        count(int(matrix.stages[window + 1] - matrix.stages[window])) {
    if (count > tuning::most_staged) count = 0;
  }
};

template <class Index>
KILN_FN const Index* indices_of(const Matrix& matrix, const Hack& hack) {
  return reinterpret_cast<const Index*>(matrix.indices + u64(hack.first_index) * index_unit);
}

template <Coding C, int R>
struct HackForm {
  static constexpr Coding coding = C;
  static constexpr int run = R;
  using Index = Choose<C == Coding::narrow, u16, i32>;
};

/// Calls f with the hack's coding and run length as compile-time constants. Diagonal counts as
/// wide.
template <class F>
KILN_FN auto with_form(const Hack& hack, F f) {
  if (hack.coding == Coding::narrow) {
    if (hack.run == 3) return f(HackForm<Coding::narrow, 3>{});
    if (hack.run == 2) return f(HackForm<Coding::narrow, 2>{});
    return f(HackForm<Coding::narrow, 1>{});
  }
  if (hack.run == 3) return f(HackForm<Coding::wide, 3>{});
  return f(HackForm<Coding::wide, 1>{});
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
