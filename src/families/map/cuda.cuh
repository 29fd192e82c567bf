// Map: a block takes one tile, of which each thread loads a few packs, evaluates them and stores
// the results. No thread touches another's elements, so an output may be one of the inputs.
#pragma once

#include "families/map/tuning.hpp"
#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
KILN_FN void map(const Launch& given, Row row) {
  constexpr int threads = tuning::map_threads;
  constexpr int count = tuning::map_packs(Row::shape);
  constexpr i64 tile = tuning::map_tile(Row::shape);
  constexpr int width = tuning::pack(Row::shape.widest);
  const Launch launch = begin_row(given, row);
  const i64 start = blockIdx.x * tile;
  const i64 first = start + threadIdx.x * width;
  Tuple<> none;
  if (launch.aligned && start + tile <= launch.n)
    run_packs<count, threads, true>(row, first, launch.n, none);
  else run_packs<count, threads, false>(row, first, launch.n, none);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
