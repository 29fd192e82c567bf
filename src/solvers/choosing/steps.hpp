#pragma once

#include "kernels/operators.hpp"
#include "ranks/numbering.hpp"

namespace kiln::skeleton {

/// Amends the results of the row `row_sums` by row k of a rank's border.
template <class T>
struct AddBorderSums {
  static constexpr const char* name = KILN_TYPED_STEP_NAME(AddBorderSums);
  SortedRows<f64> border;
  const i64* rows;
  Numbering cols;
  T* size;
  T* total;
  T* farthest;
  T* strongest;

  KILN_FN void operator()(i64 k) const {
    const i64 i = rows[k];
    const EntryRange row = border.row(k);
    for (i64 e = row.begin; e < row.end; ++e) {
      size[i] += T(op::abs(border.values[e]));
      total[i] += T(border.values[e]);
      strongest[i] = greater(strongest[i], T(op::abs(border.values[e])));
      farthest[i] =
          greater(farthest[i], op::abs(T(cols.ghosts[border.columns[e]] - cols.first - i)));
    }
  }
};

}  // namespace kiln::skeleton
