// The balanced product of a matrix whose entries crowd into popular columns.
//
// A first pass packs those elements of x into scratch. Then one block for each SM copies them to
// shared memory, and its groups of threads take the tiles in turn.
#pragma once

#include "families/spmv/cuda/csr_balanced.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
KILN_FN void pack_popular(const Launch& launch, Row row) {
  const Csr& csr = row.matrix().csr;
  const int k = blockIdx.x * tuning::spmv_threads + threadIdx.x;
  const i32 column = csr.popular[lesser(k, csr.popular_count - 1)];
  await_earlier_work();
  if (k < csr.popular_count)
    static_cast<typename Row::X*>(launch.scratch)[k] = row.multiplied()[column];
}

template <class Row>
KILN_FN void csr_popular(const Launch& launch, Row row) {
  using Tile = BalancedTile<Row, true>;
  using X = typename Row::X;
  constexpr int groups = tuning::popular_groups;
  constexpr int threads = groups * tuning::spmv_threads;
  auto* tiles = &dynamic_shared<typename Tile::Shared>();
  // The columns were counted for elements of the matrix's own size. Wider ones stay in scratch.
  constexpr bool fits = sizeof(X) <= sizeof(typename Row::T);
  X* packed = static_cast<X*>(launch.scratch);
  X* popular = fits ? reinterpret_cast<X*>(tiles + groups) : packed;
  const Csr& csr = row.matrix().csr;
  await_operands(row);
  _Pragma("unroll 8")
  for (int k = threadIdx.x; fits && k < csr.popular_count; k += threads) popular[k] = packed[k];
  __syncthreads();

  const int group = threadIdx.x / tuning::spmv_threads;
  auto sums = Row::Fold::identity();
  for (int tile = group * gridDim.x + blockIdx.x; tile < csr.tile_count;
       tile += groups * gridDim.x) {
    Tile(launch, row, tiles[group], tile, popular).run(sums);
    Tile::synchronize();
  }
  finish_totals<threads>(launch, row, sums, product_totals(csr, gridDim.x));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
