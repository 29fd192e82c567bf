// CSR product with a fixed number of threads for each row: the vector kernel of Bell and Garland
// (2009). The fewest dependent loads of any kernel, so it wins where the matrix is small and its
// rows are alike.
#pragma once

#include "families/spmv/cuda/entries.cuh"
#include "kernels/cuda/totals.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Sums every Lanes-th entry of [entry, end), four at a time, with the next four columns under way.
template <int Lanes, class Row>
KILN_FN auto strided_product(Row& row, i64 entry, i64 end) {
  using T = typename Row::T;
  using X = typename Row::X;
  constexpr int batch = 4;
  const Csr& csr = row.matrix().csr;
  const T* values = static_cast<const T*>(csr.values);
  i32 columns[batch];
  const auto load_columns = [&](i64 first) {
    KILN_UNROLL
    for (int k = 0; k < batch; ++k)
      columns[k] = first + k * Lanes < end ? column_at(csr, first + k * Lanes) : -1;
  };
  load_columns(entry);
  await_operands(row);
  auto sum = Row::Across::identity();
  for (; entry < end; entry += batch * Lanes) {
    T factors[batch];
    X terms[batch];
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      factors[k] = columns[k] >= 0 && values ? values[entry + k * Lanes] : T(1);
      terms[k] = columns[k] >= 0 ? row.multiplied()[columns[k]] : X{};
    }
    load_columns(entry + batch * Lanes);
    const int left = int(lesser(end - entry, i64(batch * Lanes)));
    sum = row.add(
        sum, [&](int k) { return factors[k]; }, terms, [&](int k) { return k * Lanes < left; });
  }
  return sum;
}

template <int Lanes, class Row>
KILN_FN void csr_lanes(const Launch& launch, Row row) {
  constexpr i64 rows_per_block = tuning::spmv_threads / Lanes;
  const Csr& csr = row.matrix().csr;
  const int lane = threadIdx.x % Lanes;
  auto sums = Row::Fold::identity();
  i64 first = blockIdx.x * rows_per_block;
  do {
    const i64 r = first + threadIdx.x / Lanes;
    const i64 begin = row_start(csr, lesser(r, csr.rows));
    const i64 end = row_start(csr, lesser(r + 1, csr.rows));
    const auto product =
        warp_reduce<typename Row::Across>(strided_product<Lanes>(row, begin + lane, end), Lanes);
    if (r < csr.rows && lane == 0) row.take(r, product, sums);
    first += gridDim.x * rows_per_block;
  } while (Row::folds && first < csr.rows);  // Without folds, the grid covers all rows.
  finish_totals<tuning::spmv_threads>(launch, row, sums, {gridDim.x});
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
