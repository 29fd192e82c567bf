// Folds over the rows of a matrix in any layout, a row at a time.
#pragma once

#include "families/spmv/cpu/csr_balanced.hpp"
#include "families/spmv/stored_row.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Slots, and two more for each lane.
KILN_FN i64 work_before_hack(const Matrix& matrix, i64 h) {
  if (h == 0) return 0;
  return i64(matrix.hacks[h - 1].first_slot) + matrix.hacks[h - 1].width + 2 * h;
}

KILN_FN i64 work_before_row(const Csr& csr, i64 r) { return r > 0 ? r + row_start(csr, r) : 0; }

/// Calls f with each stored row of one of `chunks` shares of the work.
template <class F>
KILN_FN void each_stored_row(const Matrix& matrix, i64 chunk, i64 chunks, F f) {
  const Share hacks = share_of(matrix.hack_count, chunk, chunks,
                               [&](i64 h) { return work_before_hack(matrix, h); });
  for (i64 at = hacks.first << matrix.hack_shift; at < hacks.last << matrix.hack_shift; ++at) {
    if (const LaneRow stored(matrix, at); stored.number >= 0) f(stored);
  }
  const Share rows = share_of(matrix.csr.rows, chunk, chunks,
                              [&](i64 r) { return work_before_row(matrix.csr, r); });
  for (i64 r = rows.first; r < rows.last; ++r) f(CsrRow(matrix, r));
}

template <class Row>
inline void any_layout(const Launch& launch, Row row) {
  using T = typename Row::T;
  row.resolve();
  const Matrix& matrix = row.matrix();
  const i64 work = (work_before_hack(matrix, matrix.hack_count) << matrix.hack_shift) +
                   work_before_row(matrix.csr, matrix.csr.rows);
  const i64 chunks = chunk_count<Row>(launch, work);
  run_chunks(launch, row, chunks, [&](i64 chunk) {
    const Row own = row;  // A copy, which no store can change.
    auto sums = Row::Fold::identity();
    each_stored_row(own.matrix(), chunk, chunks, [&](const auto& stored) KILN_INLINE {
      auto sum = Row::Across::identity();
      stored.template each_plain<T>([&](i64 column, T entry) KILN_INLINE {
        KILN_STAY_SCALAR;
        sum = Row::Across::combine(sum, own.term_at(stored.number, column, entry));
      });
      own.take(stored.number, sum, sums);
    });
    return sums;
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
