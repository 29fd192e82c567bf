// Folds over the rows of a matrix in any layout.
#pragma once

#include "families/spmv/cpu/csr_balanced.hpp"
#include "families/spmv/stored_row.hpp"
#include "kernels/cpu/columns.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Slots, and two more for each lane.
KILN_FN i64 work_before_hack(const Matrix& matrix, i64 h) {
  if (h == 0) return 0;
  return i64(matrix.hacks[h - 1].first_slot) + matrix.hacks[h - 1].width + 2 * h;
}

KILN_FN i64 work_before_row(const Csr& csr, i64 r) { return r > 0 ? r + row_start(csr, r) : 0; }

KILN_FN Share hacks_of(const Matrix& matrix, i64 chunk, i64 chunks) {
  return share_of(matrix.hack_count, chunk, chunks,
                  [&](i64 h) { return work_before_hack(matrix, h); });
}

KILN_FN Share csr_rows_of(const Csr& csr, i64 chunk, i64 chunks) {
  return share_of(csr.rows, chunk, chunks, [&](i64 r) { return work_before_row(csr, r); });
}

/// Calls f with each stored row of one of `chunks` shares of the work.
template <class F>
KILN_FN void each_stored_row(const Matrix& matrix, i64 chunk, i64 chunks, F f) {
  const Share hacks = hacks_of(matrix, chunk, chunks);
  for (i64 at = hacks.first << matrix.hack_shift; at < hacks.last << matrix.hack_shift; ++at) {
    if (const LaneRow stored(matrix, at); stored.number >= 0) f(stored);
  }
  const Share rows = csr_rows_of(matrix.csr, chunk, chunks);
  for (i64 r = rows.first; r < rows.last; ++r) f(CsrRow(matrix, r));
}

/// The first column of each lane's run, in a hack of `size` rows with these numbers.
KILN_FN void find_columns(const Matrix& matrix, const Hack& hack, i64 run, int size,
                          const i64* numbers, i64* columns) {
  const auto from = [&](const auto* indices) KILN_INLINE {
    prefetch_ahead(indices);
    for (int lane = 0; lane < size; ++lane) columns[lane] = hack.base + indices[lane];
  };
  if (hack.coding == Coding::narrow) return from(indices_of<u16>(matrix, hack) + run * size);
  if (hack.coding == Coding::wide) return from(indices_of<i32>(matrix, hack) + run * size);
  const i32 offset = indices_of<i32>(matrix, hack)[run];
  for (int lane = 0; lane < size; ++lane) columns[lane] = numbers[lane] + offset;
}

/// Folds the rows of a hack side by side. So the hack is read in the order in which it lies, and
/// plain terms vectorise.
template <class Row>
KILN_FN void fold_hack(const Row& row, i64 h, typename Row::State& total) {
  using T = typename Row::T;
  constexpr int most = tuning::hll_window;
  const Matrix& matrix = row.matrix();
  const Hack hack = matrix.hacks[h];
  const int size = 1 << matrix.hack_shift;
  const Lane* lanes = matrix.lanes + h * size;
  Columns<typename Row::Sum, most> sums;
  i64 numbers[most], lengths[most], columns[most];
  T ones[most];
  for (int lane = 0; lane < size; ++lane) {
    sums.set(lane, Row::Across::identity());
    numbers[lane] = row_of(h * size, lanes[lane]);
    lengths[lane] = lanes[lane].length == absent ? 0 : lanes[lane].length;
    ones[lane] = 1;
  }
  for (i64 k = 0, run = 0; k < hack.width; ++run) {
    find_columns(matrix, hack, run, size, numbers, columns);
    for (i64 j = 0; j < hack.run; ++j, ++k) {
      const T* entries = ones;
      if (matrix.values) {
        entries = static_cast<const T*>(matrix.values) + (hack.first_slot + k) * size;
        for (int lane = 0; lane < size; lane += line_bytes / sizeof(T))
          prefetch_ahead(entries + lane);
      }
      KILN_INDEPENDENT
      for (int lane = 0; lane < size; ++lane) {
        const T entry = entries[lane];
        auto sum = sums[lane];
        if (k < lengths[lane])
          sum = Row::Across::combine(sum, row.term_at(numbers[lane], columns[lane] + j, entry));
        sums.set(lane, sum);
      }
    }
  }
  for (int lane = 0; lane < size; ++lane) {
    if (lanes[lane].length != absent) row.take(numbers[lane], sums[lane], total);
  }
}

template <class Row>
KILN_FN void fold_csr_row(const Row& row, const CsrRow stored, typename Row::State& total) {
  using T = typename Row::T;
  auto sum = Row::Across::identity();
  stored.each_plain<T>([&](i64 column, T entry) KILN_INLINE {
    KILN_STAY_SCALAR;
    sum = Row::Across::combine(sum, row.term_at(stored.number, column, entry));
  });
  row.take(stored.number, sum, total);
}

/// Takes functions like the two above.
template <class Row, class FoldHack, class FoldRow>
inline void fold_in_chunks(const Launch& launch, Row row, FoldHack of_hack, FoldRow of_row) {
  row.resolve();
  const Matrix& matrix = row.matrix();
  const i64 work = (work_before_hack(matrix, matrix.hack_count) << matrix.hack_shift) +
                   work_before_row(matrix.csr, matrix.csr.rows);
  const i64 chunks = chunk_count<Row>(launch, work);
  run_chunks(launch, row, chunks, [&](i64 chunk) {
    const Row own = row;  // A copy, which no store can change.
    auto sums = Row::Fold::identity();
    const Share hacks = hacks_of(own.matrix(), chunk, chunks);
    for (i64 h = hacks.first; h < hacks.last; ++h) of_hack(own, h, sums);
    const Share rows = csr_rows_of(own.matrix().csr, chunk, chunks);
    for (i64 r = rows.first; r < rows.last; ++r) of_row(own, CsrRow(own.matrix(), r), sums);
    return sums;
  });
}

template <class Row>
inline void any_layout(const Launch& launch, const Row& row) {
  fold_in_chunks(
      launch, row, [](auto&&... all) KILN_INLINE { fold_hack(all...); },
      [](auto&&... all) KILN_INLINE { fold_csr_row(all...); });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
