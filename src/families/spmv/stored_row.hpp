// One row of a matrix, for code that is not tuned to a layout. The two kinds have the same members.
#pragma once

#include "families/spmv/access.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

KILN_FN i64 place_count(const Matrix& matrix) { return matrix.hack_count << matrix.hack_shift; }

/// Row r of CSR, or of HLL's overflow.
struct CsrRow {
  const Csr& csr;
  i64 number = -1;  ///< In the matrix; -1 if there is no row here.
  i64 start = 0;
  i64 length = 0;

  KILN_FN CsrRow(const Matrix& matrix, i64 r) : csr(matrix.csr) {
    if (r >= csr.rows) return;
    number = matrix.overflow_rows ? matrix.overflow_rows[r] : r;
    start = row_start(csr, r);
    length = row_start(csr, r + 1) - start;
  }

  KILN_FN i32 column(i64 k) const { return original_column(csr, start + k); }
  template <class T>
  KILN_FN T value(i64 k) const {
    return value_at<T>(csr.values, csr.book, start + k);
  }

  /// Calls f(column, value) for each entry, in a layout of the CPU: one with no coding or stage.
  template <class T, class F>
  KILN_FN void each_plain(F f) const {
    for (i64 e = start; e < start + length; ++e)
      f(column_at(csr, e), value_at<T>(csr.values, nullptr, e));
  }
};

/// The row at a place among HLL's lanes.
struct LaneRow {
  const Matrix& matrix;
  i64 number = -1;
  int length = 0;

  KILN_FN LaneRow(const Matrix& matrix, i64 place) : matrix(matrix) {
    if (place >= place_count(matrix)) return;
    const Lane lane = matrix.lanes[place];
    hack_ = matrix.hacks[place >> matrix.hack_shift];
    if (lane.length == absent) return;
    number = row_of(matrix, place, lane);
    length = lane.length;
    pattern_ = lane.pattern;
    first_slot_ =
        (i64(hack_.first_slot) << matrix.hack_shift) + (place & ((1 << matrix.hack_shift) - 1));
    if (hack_.coding == Coding::diagonal) hack_.base = i32(number);
    if (matrix.stages && hack_.coding == Coding::narrow)
      staged_ = matrix.staged + matrix.stages[place / tuning::hll_window];
  }

  KILN_FN i32 column(u32 k) const {
    const u32 run = hack_.run == 3 ? k / 3 : k >> (hack_.run - 1);
    const u32 at = run * (hack_.last_pattern + 1) + pattern_;
    const i32 index = hack_.coding == Coding::narrow ? indices_of<u16>(matrix, hack_)[at]
                                                     : indices_of<i32>(matrix, hack_)[at];
    return (staged_ ? staged_[index] : hack_.base + index) + i32(k - run * hack_.run);
  }
  KILN_FN i64 slot(u32 k) const { return first_slot_ + (k << matrix.hack_shift); }
  template <class T>
  KILN_FN T value(u32 k) const {
    return value_at<T>(matrix.values, matrix.book, slot(k));
  }

  template <class T, class F>
  KILN_FN void each_plain(F f) const {
    const T one = 1;
    const T* value = matrix.values ? static_cast<const T*>(matrix.values) + first_slot_ : &one;
    const i64 step = matrix.values ? 1 << matrix.hack_shift : 0;
    const auto walk = [&](const auto* index) KILN_INLINE {
      for (int left = length; left > 0; left -= hack_.run, index += hack_.last_pattern + 1) {
        i64 column = hack_.base + i64(*index);
        const i64 end = column + hack_.run;
        do f(column, *value), value += step;
        while (++column < end);
      }
    };
    if (hack_.coding == Coding::narrow) walk(indices_of<u16>(matrix, hack_) + pattern_);
    else walk(indices_of<i32>(matrix, hack_) + pattern_);
  }

 private:
  Hack hack_{};
  u32 pattern_ = 0;
  i64 first_slot_ = 0;
  const i32* staged_ = nullptr;
};

/// The places, and then the rows of the CSR, are the positions of a matrix.
KILN_FN i64 position_count(const Matrix& matrix) { return place_count(matrix) + matrix.csr.rows; }

template <class F>
KILN_FN void with_row_at(const Matrix& matrix, i64 position, F f) {
  if (position < place_count(matrix)) f(LaneRow(matrix, position));
  else f(CsrRow(matrix, position - place_count(matrix)));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
