// CSR product. Rows are dealt into chunks of equal work, counting entries and rows alike.
//
// One thread sums a row, except that the whole pieces of a very long row are summed beforehand by
// all. A piece has a fixed place among the entries, so the thread count changes no bits.
#pragma once

#include "families/spmv/access.hpp"
#include "families/spmv/cpu/gather.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The entries of a matrix, each times its element of x. `Stride` is 2 for 64-bit columns.
template <class T, int Stride, bool HasValues>
struct Terms {
  static constexpr int lanes = loaded_vector_bytes / sizeof(T);
  using Values = Vector<T, lanes>;
  const i32* columns;
  const T* values;
  const T* x;

  KILN_FN T sum(i64 entry, i64 end) const {
    T sum = 0;
    if (end - entry >= tuning::cpu_least_vector_row) {
      Values sums{};
      for (; entry + lanes <= end; entry += lanes) sums += vector_at(entry);
      sum = sum_of_lanes<lanes>(sums);
    }
    for (; entry < end; ++entry) {
      KILN_STAY_SCALAR;
      const T operand = x[columns[entry * Stride]];
      sum += HasValues ? values[entry] * operand : operand;
    }
    return sum;
  }

  KILN_FN Values vector_at(i64 entry) const {
    prefetch_ahead(columns + entry * Stride);
    const Values operands = load_each<Stride>(x, columns + entry * Stride, each_lane<lanes>);
    if constexpr (!HasValues) return operands;
    prefetch_ahead(values + entry);
    return load_vector<Values>(values + entry) * operands;
  }
};

/// Calls f with the `Terms` that suit the row's matrix.
template <class Row, class F>
KILN_FN void with_terms(const Row& row, F f) {
  using T = typename Row::T;
  const Csr& csr = row.matrix().csr;
  const auto* values = static_cast<const T*>(csr.values);
  const T* x = row.multiplied() - csr.base;
  if (!values) f(Terms<T, 1, false>{csr.columns, values, x});
  else if (csr.wide_columns) f(Terms<T, 2, true>{csr.columns, values, x});
  else f(Terms<T, 1, true>{csr.columns, values, x});
}

template <class Row>
KILN_BULKY_FN auto sum_of_range(const Row row, i64 entry, i64 end) {
  typename Row::T sum = 0;
  with_terms(row, [&](auto terms) { sum = terms.sum(entry, end); });
  return sum;
}

/// One sum for each `cpu_piece` entries; only those of pieces within one row are written.
template <class Row>
KILN_FN auto* piece_sums(const Launch& launch) {
  const u64 at = chunk_totals_bytes(Row::folds ? sizeof(typename Row::State) : 0);
  return reinterpret_cast<typename Row::T*>(static_cast<char*>(launch.scratch) + at);
}

/// Threads take the pieces in turn, since those of a long row are neighbours.
template <class Row>
inline void sum_pieces(const Launch& launch, const Row& row) {
  constexpr i64 piece = tuning::cpu_piece;
  const Csr& csr = row.matrix().csr;
  if (!csr.has_split_rows) return;
  parallel_for(launch.threads, launch.threads, [&](i64 thread) {
    for (i64 p = thread; p < row_start(csr, csr.rows) / piece; p += launch.threads) {
      const i64 end = (p + 1) * piece;
      if (row_start(csr, row_at(csr, p * piece) + 1) < end) continue;
      piece_sums<Row>(launch)[p] = sum_of_range(row, p * piece, end);
    }
  });
}

/// The product of a row that has at least the entries of a piece.
template <class Row>
KILN_BULKY_FN auto split_product(const Launch& launch, const Row row, i64 entry, i64 end) {
  constexpr i64 piece = tuning::cpu_piece;
  auto product = sum_of_range(row, entry, divide_up(entry, piece) * piece);
  for (i64 p = divide_up(entry, piece); p < end / piece; ++p) product += piece_sums<Row>(launch)[p];
  return product + sum_of_range(row, end / piece * piece, end);
}

struct Share {
  i64 first;
  i64 last;
};

/// One of `chunks` equal shares of the work. `work_before` takes any position up to `count`.
template <class Work>
KILN_FN Share share_of(i64 count, i64 chunk, i64 chunks, Work work_before) {
  const auto boundary = [&](i64 c) {
    if (c == 0 || c == chunks) return c == 0 ? 0 : count;
    const i64 goal = work_before(count) * c / chunks;
    return first_where(count, [&](i64 k) { return work_before(k) >= goal; });
  };
  return {boundary(chunk), boundary(chunk + 1)};
}

/// Share `chunk` of `chunks` of the matrix's CSR rows.
template <class Row>
inline void csr_chunk(const Launch& launch, const Row row, i64 chunk, i64 chunks,
                      typename Row::State& sums) {
  const Csr& csr = row.matrix().csr;
  const i32* numbers = row.matrix().overflow_rows;
  const auto rows = share_of(csr.rows, chunk, chunks, [&](i64 r) { return r + row_start(csr, r); });
  const i64 least_split = csr.has_split_rows ? tuning::cpu_piece : op::highest<i64>();
  with_terms(row, [&](const auto terms) {
    for (i64 r = rows.first, entry = row_start(csr, r); r < rows.last; ++r) {
      const i64 end = row_start(csr, r + 1);
      const bool splits = end - entry >= least_split;
      const auto product = __builtin_expect(splits, 0) ? split_product(launch, row, entry, end)
                                                       : terms.sum(entry, end);
      row.take(numbers ? numbers[r] : r, product, sums);
      entry = end;
    }
  });
}

/// A row with reductions needs chunks that do not depend on the threads; any other takes one each.
template <class Row>
KILN_FN i64 chunk_count(const Launch& launch, i64 work) {
  if (!Row::folds) return launch.threads;
  return lesser(divide_up(work + 1, tuning::cpu_least_product_chunk), i64(tuning::cpu_chunks));
}

template <class Row>
inline void csr_balanced(const Launch& launch, Row row) {
  row.resolve();
  const Csr& csr = row.matrix().csr;
  const i64 chunks = chunk_count<Row>(launch, csr.rows + row_start(csr, csr.rows));
  sum_pieces(launch, row);
  run_chunks(launch, row, chunks, [&](i64 chunk) {
    auto sums = Row::Fold::identity();
    csr_chunk(launch, row, chunk, chunks, sums);
    return sums;
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
