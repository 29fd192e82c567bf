// A map whose elements also feed folds. The grid is small, and keeps its totals in registers.
//
// Which thread takes an element depends on the length and the grid alone, so the bits are the same
// on every run.
#pragma once

#include "families/reduce/tuning.hpp"
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/totals.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The blocks take the tiles in turn. With `Launch::grain`, each thread has just one pack.
template <class Row>
KILN_FN typename Row::State fold_in_any_order(const Launch& launch, const Row& row) {
  using Fold = typename Row::Fold;
  constexpr int threads = tuning::reduce_threads;
  constexpr int count = tuning::reduce_packs(Row::shape);
  constexpr i64 tile = tuning::reduce_tile(Row::shape);
  constexpr int width = tuning::pack(Row::shape.widest);
  const int own = threadIdx.x * width;
  auto total = Fold::identity();
  i64 start = blockIdx.x * (launch.grain ? threads * width : tile);
  if (!launch.grain) {
    for (; launch.aligned && start + tile <= launch.n; start += gridDim.x * tile)
      run_packs<count, threads, true>(row, start + own, launch.n, total);
    for (; start + threads * width < launch.n; start += gridDim.x * tile)
      run_packs<count, threads, false>(row, start + own, launch.n, total);
  }
  if (start + own < launch.n) run_packs<1, threads, false>(row, start + own, launch.n, total);
  return total;
}

template <class Row>
KILN_FN void reduce(const Launch& given, Row row) {
  constexpr int threads = tuning::reduce_threads;
  const Launch launch = begin_row(given, row);
  if constexpr (Row::Fold::commutes)
    finish_totals<threads>(launch, row, fold_in_any_order(launch, row), {gridDim.x});
  else
    finish_totals<threads>(
        launch, row, fold_by_warps<tuning::reduce_packs(Row::shape)>(launch, row), {gridDim.x});
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
