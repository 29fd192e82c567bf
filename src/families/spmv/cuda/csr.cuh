// CSR product with a fixed number of threads for each row. The fewest dependent loads of any
// kernel, so it wins where the matrix is small and its rows are alike.
#pragma once

#include "families/spmv/access.hpp"
#include "kernels/cuda/totals.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Sums every Lanes-th entry of [entry, end), with four loads in flight.
template <int Lanes, class T>
KILN_FN T strided_product(const Csr& csr, const T* x, i64 entry, i64 end) {
  constexpr int batch = 4;
  const T* values = static_cast<const T*>(csr.values);
  T sum = 0;
  for (; entry < end; entry += batch * Lanes) {
    i32 columns[batch];
    T factors[batch];
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      const i64 e = entry + k * Lanes;
      columns[k] = e < end ? column_at(csr, e) : -1;
      factors[k] = e < end && values ? values[e] : T(1);
    }
    T terms[batch];
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) terms[k] = columns[k] >= 0 ? x[columns[k]] : T(0);
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) sum = op::fma(factors[k], terms[k], sum);
  }
  return sum;
}

template <int Lanes, class Row>
KILN_FN void csr_lanes(const Launch& launch, Row row) {
  using T = typename Row::T;
  constexpr i64 rows_per_block = tuning::spmv_threads / Lanes;
  await_earlier_work();
  row.resolve();
  const Csr& csr = row.matrix().csr;
  const int lane = threadIdx.x % Lanes;
  auto sums = Row::Fold::identity();
  for (i64 first = blockIdx.x * rows_per_block; first < csr.rows;
       first += gridDim.x * rows_per_block) {
    const i64 r = first + threadIdx.x / Lanes;
    T product = 0;
    if (r < csr.rows) {
      product = strided_product<Lanes>(csr, row.multiplied(), row_start(csr, r) + lane,
                                       row_start(csr, r + 1));
    }
    product = warp_sum(product, Lanes);
    if (r < csr.rows && lane == 0) row.take(r, product, sums);
  }
  finish_totals<tuning::spmv_threads>(launch, row, sums, {gridDim.x});
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
