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

/// The row of the matrix that an HLL lane holds.
KILN_FN i64 row_of(i64 place, Lane lane) { return (place & -i64(tuning::hll_window)) + lane.row; }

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

/// Calls f with the hack's coding and run length as compile-time constants.
template <class F>
KILN_FN auto with_form(const Hack& hack, F f) {
  if (hack.coding == Coding::diagonal) return f(HackForm<Coding::diagonal, 1>{});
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
