// Steps that change the values of a matrix in its layout. See runtime/step.hpp.
#pragma once

#include "families/spmv/host/csr_steps.hpp"

namespace kiln::skeleton {

struct DecodeValues {
  static constexpr const char* name = "step_DecodeValues";
  const void* values;
  const Codebook* book;
  bool wide;
  void* to;

  KILN_FN void operator()(i64 slot) const { move_value(to, slot, values, book, slot, wide); }
};

/// Takes each place of HLL, and then each entry of CSR. The values are plain.
struct ScaleValues {
  static constexpr const char* name = "step_ScaleValues";
  Matrix matrix;
  const void* factors;
  bool by_rows;
  bool wide;

  KILN_FN void operator()(i64 i) const {
    if (i < place_count(matrix)) {
      const LaneRow row(matrix, i);
      for (int k = 0; k < row.length; ++k)
        scale(matrix.values, row.slot(k), by_rows ? row.number : row.column(k));
      return;
    }
    const i64 e = i - place_count(matrix);
    scale(matrix.csr.values, e,
          by_rows ? CsrRow(matrix, row_at(matrix.csr, e)).number : original_column(matrix.csr, e));
  }

  KILN_FN void scale(const void* values, i64 at, i64 by) const {
    if (wide)
      static_cast<f64*>(const_cast<void*>(values))[at] *= static_cast<const f64*>(factors)[by];
    else static_cast<f32*>(const_cast<void*>(values))[at] *= static_cast<const f32*>(factors)[by];
  }
};

}  // namespace kiln::skeleton
