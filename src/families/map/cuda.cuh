// Map and map-reduce: each thread loads a few packs, evaluates them and stores the results.
//
// A thread loads an element before it stores that element, and touches no other thread's, so an
// output may be one of the inputs.
#pragma once

#include "families/map/tuning.hpp"
#include "families/reduce/tuning.hpp"
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/totals.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <int Threads, int Count, bool Whole, class Row>
KILN_FN void map_tile(const Row& row, i64 start, i64 n, Accumulator<Row>& sums) {
  constexpr int width = tuning::pack(Row::widest);
  using P = Packs<Row, width, Whole>;
  const i64 first = start + threadIdx.x * width;

  typename P::In in[Count] = {};
  KILN_UNROLL
  for (int p = 0; p < Count; ++p) P::load(row, first + p * Threads * width, n, in[p]);

  KILN_UNROLL
  for (int p = 0; p < Count; ++p) {
    const i64 i = first + p * Threads * width;
    typename P::Out out = {};
    KILN_UNROLL
    for (int k = 0; k < width; ++k) {
      if (!P::has(i + k, n)) continue;
      row.element(i + k, in[p][k], out[k]);
      sums.add(out[k]);
    }
    P::store(row, i, n, out);
  }
}

/// One tile for each block.
template <class Row>
KILN_FN void map(const Launch& launch, Row row) {
  constexpr int threads = tuning::map_threads;
  constexpr int count = tuning::map_packs(Row::widest, Row::loaded);
  constexpr i64 tile = tuning::map_tile(Row::widest, Row::loaded);
  await_earlier_work();
  row.resolve();
  Accumulator<Row> none{};
  const i64 start = blockIdx.x * tile;
  if (launch.aligned && start + tile <= launch.n)
    map_tile<threads, count, true>(row, start, launch.n, none);
  else map_tile<threads, count, false>(row, start, launch.n, none);
}

/// The blocks take the tiles in turn, and keep their totals in registers.
template <class Row>
KILN_FN void reduce(const Launch& launch, Row row) {
  constexpr int threads = tuning::reduce_threads;
  constexpr int count = tuning::reduce_packs(Row::widest, Row::loaded);
  constexpr i64 tile = tuning::reduce_tile(Row::widest, Row::loaded);
  await_earlier_work();
  row.resolve();
  auto sums = Accumulator<Row>::identity();
  i64 start = blockIdx.x * tile;
  for (; launch.aligned && start + tile <= launch.n; start += gridDim.x * tile) {
    map_tile<threads, count, true>(row, start, launch.n, sums);
  }
  for (; start < launch.n; start += gridDim.x * tile) {
    map_tile<threads, count, false>(row, start, launch.n, sums);
  }
  finish_totals<threads>(launch, row, sums, {gridDim.x});
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
