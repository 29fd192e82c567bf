// CSR product. Rows are dealt into chunks of equal work, counting entries and rows alike. One
// thread sums a whole row, so the thread count changes no bits.
#pragma once

#include "common/sparse.hpp"
#include "cpu/gather.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A row with reductions needs chunks that do not depend on the threads; any other takes one each.
template <class Row>
KILN_FN i64 chunk_count(const Launch& launch, i64 work) {
  if (!HasTotals<Row>) return launch.threads;
  return lesser(divide_up(work + 1, tuning::cpu_least_chunk), i64(tuning::cpu_chunks));
}

/// The product of entries [entry, end). `Stride` is 2 for 64-bit columns.
template <int Stride, bool HasValues, class T>
KILN_FN T row_product(const Csr& csr, const T* x, i64 entry, i64 end) {
  using S = Simd<T>;
  const T* values = static_cast<const T*>(csr.values);
  T sum = 0;
  if (Stride == 1 && vector_bytes > 16 && end - entry >= 2 * S::lanes) {
    typename S::Values sums{};
    for (; entry + S::lanes <= end; entry += S::lanes) {
      const auto terms =
          S::gather(x, S::indices(csr.columns + entry) - csr.base, 0, typename S::Indices{} + 1);
      if constexpr (HasValues) sums += load_vector<typename S::Values>(values + entry) * terms;
      else sums += terms;
    }
    sum = S::sum(sums);
  }
  const auto term = [&](i64 e) {
    const T operand = x[csr.columns[e * Stride] - csr.base];
    return HasValues ? values[e] * operand : operand;
  };
  for (; entry + 2 <= end; entry += 2) sum += term(entry) + term(entry + 1);
  return entry < end ? sum + term(entry) : sum;
}

/// Share `chunk` of `chunks` of the matrix's CSR rows.
template <class Row>
inline void csr_chunk(const Row row, i64 chunk, i64 chunks, Accumulator<Row>& sums) {
  const Csr& csr = row.matrix().csr;
  const i32* numbers = row.matrix().overflow_rows;
  const i64 work = csr.rows + row_start(csr, csr.rows);
  const auto boundary = [&](i64 c) {
    if (c == 0 || c == chunks) return c == 0 ? 0 : csr.rows;
    return first_where(
        csr.rows, [&, goal = work * c / chunks](i64 r) { return r + row_start(csr, r) >= goal; });
  };
  const auto run = [&, last = boundary(chunk + 1)]<int Stride, bool HasValues>() {
    i64 r = boundary(chunk);
    for (i64 entry = row_start(csr, r); r < last; ++r) {
      const i64 end = row_start(csr, r + 1);
      const auto product = row_product<Stride, HasValues>(csr, row.multiplied(), entry, end);
      take_product(row, numbers ? numbers[r] : r, product, sums);
      entry = end;
    }
  };
  if (!csr.values) run.template operator()<1, false>();
  else if (csr.wide_columns) run.template operator()<2, true>();
  else run.template operator()<1, true>();
}

template <class Row>
inline void csr_balanced(const Launch& launch, Row row) {
  row.resolve();
  const Csr& csr = row.matrix().csr;
  const i64 chunks = chunk_count<Row>(launch, csr.rows + row_start(csr, csr.rows));
  run_chunks(launch, row, chunks, [&](i64 chunk) {
    auto sums = Accumulator<Row>::identity();
    csr_chunk(row, chunk, chunks, sums);
    return sums;
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
