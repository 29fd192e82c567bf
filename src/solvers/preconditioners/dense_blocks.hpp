// Steps that invert the dense blocks on a matrix's diagonal, and multiply by those inverses. They
// serve block Jacobi, and the coarsest level of multigrid, which is one block.
#pragma once

#include "solvers/preconditioners/steps.hpp"

namespace kiln::skeleton {

/// Gauss-Jordan elimination with complete pivoting. Where no pivot is left, it pins an unknown
/// instead. So the inverse of a singular block still solves every system that has a solution, and
/// that of a semi-definite block is definite.
template <int Most>
struct InvertBlocksOf {
  static constexpr const char* name = "step_InvertBlocks";
  static constexpr int most_rows = Most;
  SortedRows<f64> a;
  i64 rows;
  int size;
  const f64* magnitudes;  ///< Of each row's entries, had nothing cancelled in them.
  f64 tolerance;          ///< A pivot below this share of its magnitude is taken for zero.
  f64* work;              ///< Like `inverses`.
  f64* inverses;          ///< size² for each block, by columns.

  KILN_FN void operator()(i64 block) const {
    const i64 first = block * size;
    const int n = int(lesser(rows - first, i64(size)));
    f64* m = work + first * size;
    f64 scales[Most];
    int column_of_row[Most];
    int row_of_column[Most];
    for (int r = 0; r < n; ++r) {
      for (int c = 0; c < n; ++c) m[r * n + c] = a.at(first + r, first + c);
      scales[r] = magnitudes[first + r] > 0 ? 1 / op::sqrt(magnitudes[first + r]) : 1;
      column_of_row[r] = row_of_column[r] = -1;
    }
    for (int done = 0; done < n; ++done) {
      const Pivot p = find_pivot(m, n, scales, column_of_row, row_of_column);
      if (p.score <= tolerance)
        m[p.row * n + p.column] = sign_for(first, n) / (scales[p.row] * scales[p.column]);
      eliminate(m, n, p.row, p.column);
      column_of_row[p.row] = p.column;
      row_of_column[p.column] = p.row;
    }
    for (int r = 0; r < n; ++r) {
      for (int c = 0; c < n; ++c)
        inverses[(first + row_of_column[c]) * size + column_of_row[r]] = m[r * n + c];
    }
  }

 private:
  struct Pivot {
    int row;
    int column;
    f64 score;
  };

  /// The diagonal is preferred, which keeps a symmetric block symmetric.
  KILN_FN Pivot find_pivot(const f64* m, int n, const f64* scales, const int* column_of_row,
                           const int* row_of_column) const {
    Pivot best{-1, -1, 0};
    for (int r = 0; r < n; ++r) {
      for (int c = 0; c < n && column_of_row[r] < 0; ++c) {
        if (row_of_column[c] >= 0) continue;
        const f64 entry = op::abs(m[r * n + c]) * scales[r] * scales[c];
        const f64 score = greater(entry, tolerance / 4) * (r == c ? 1 : 0.25);
        if (best.row < 0 || score > best.score) best = {r, c, score};
      }
    }
    return best;
  }

  KILN_FN f64 sign_for(i64 first, int n) const {
    f64 trace = 0;
    for (int r = 0; r < n; ++r) trace += a.at(first + r, first + r);
    return trace < 0 ? -1 : 1;
  }

  /// The pivot's column makes room for a column of the inverse.
  static KILN_FN void eliminate(f64* m, int n, int row, int column) {
    f64* pivots = m + row * n;
    const f64 inverse = 1 / pivots[column];
    pivots[column] = 1;
    for (int c = 0; c < n; ++c) pivots[c] *= inverse;
    for (int r = 0; r < n; ++r) {
      const f64 factor = m[r * n + column];
      if (r == row || factor == 0) continue;
      m[r * n + column] = 0;
      for (int c = 0; c < n; ++c) m[r * n + c] -= factor * pivots[c];
    }
  }
};
using InvertBlocks = InvertBlocksOf<32>;

template <class T>
struct MultiplyBlocks {
  static constexpr const char* name = KILN_TYPED_STEP_NAME(MultiplyBlocks);
  const f64* inverses;
  i64 rows;
  int size;
  const T* x;
  T* y;

  KILN_FN void operator()(i64 i) const {
    const i64 first = u32(i) / u32(size) * u32(size);
    f64 sum = 0;
    for (i64 j = first; j < lesser(first + size, rows); ++j)
      sum += inverses[j * size + i - first] * x[j];
    y[i] = T(sum);
  }
};

}  // namespace kiln::skeleton
