// Y = A X by way of shared memory. A block takes some lanes of HLL, or one balanced tile. It
// decodes their entries, so that the cost of the layout is paid once for its whole panel of X.
#pragma once

#include "families/blocks/cuda/panel.cuh"
#include "families/spmv/cuda/entries.cuh"
#include "families/spmv/stored_row.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A block's entries. `extra` is for whoever fills it.
template <class T>
struct Sheet {
  T* values = &dynamic_shared<T>();
  i32* columns;
  i32* extra;

  KILN_FN explicit Sheet(int capacity)
      : columns(reinterpret_cast<i32*>(values + capacity)), extra(columns + capacity) {}

  KILN_FN i32 column(int k) const { return columns[k]; }
  KILN_FN T value(int k) const { return values[k]; }
  KILN_FN void ready() const {}
};

/// Copies every `step`-th of a row's entries [first, end) to the sheet, where entry k goes to
/// `origin` + k. Its values lie `pitch` apart from `start` on.
template <class T, class Stored, class Source>
KILN_FN void fill_sheet(const Sheet<T>& sheet, int origin, const Stored& row, int first, int step,
                        int end, Source source, i64 start, int pitch) {
  constexpr int batch = tuning::spmm_loads;
  _Pragma("unroll 1")
  do {
    const auto present = [&](int k) { return first + k * step < end; };
    i32 columns[batch];
    T values[batch];
    if (first < end) {
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) columns[k] = row.column(lesser(first + k * step, end - 1));
    }
    await_earlier_work();
    Factors<T>(source(), start).load(values, present, [&](int k) {
      return (first + k * step) * pitch;
    });
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      if (!present(k)) break;
      sheet.columns[origin + first + k * step] = columns[k];
      sheet.values[origin + first + k * step] = values[k];
    }
    first += batch * step;
  } while (first < end);
}

/// The sheet has a line for each row. A row that is longer than a line takes further passes.
template <class T, class Panel>
KILN_FN void spmm_lanes(const SpmmJob& job, const Panel& panel, i64 block) {
  const Matrix& matrix = job.matrix;
  const Sheet<T> sheet(job.capacity);
  const int rows = 1 << job.rows_shift;
  const int helpers = tuning::spmm_threads >> job.rows_shift;
  const int helper = threadIdx.x >> job.rows_shift;
  const int own = threadIdx.x & (rows - 1);
  const int line = job.line;
  for (int done = 0;; done += line) {
    const LaneRow row(matrix, block * rows + own);
    const int end = lesser(row.length, done + line);
    if (helper == 0) sheet.extra[2 * own] = end > done || done == 0 ? i32(row.number) : -1;
    if (helper == 0) sheet.extra[2 * own + 1] = end - done;
    fill_sheet(
        sheet, own * line - done, row, done + helper, helpers, end,
        [&] { return Values(matrix.values, matrix.book, job.panels > 1 || matrix.fits_l2); },
        row.slot(0), 1 << matrix.hack_shift);
    const bool has_more = __syncthreads_or(row.length > end);
    const int shift = __ffs(job.team) - 1;
    for (int r = threadIdx.x >> shift; r < rows; r += tuning::spmm_threads >> shift) {
      const auto sums = panel.product(sheet, r * line, r * line + sheet.extra[2 * r + 1], job.team);
      if (sheet.extra[2 * r] >= 0 && (threadIdx.x & (job.team - 1)) < job.lanes)
        panel.store(job.y, sheet.extra[2 * r], sums, done > 0);
    }
    if (!has_more) return;
    __syncthreads();
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
