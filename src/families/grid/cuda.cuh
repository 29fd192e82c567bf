// A map whose elements know their row and column. Neighbouring threads take neighbouring elements,
// so that loads at any offset are coalesced. A thread divides once, and steps from there.
//
// A thread evaluates all of its elements before it stores any: the loads then overlap, although
// the compiler cannot know that the outputs lie elsewhere.
#pragma once

#include "families/grid/row.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Given>
KILN_FN void grid(const Launch& launch, Given operands) {
  using Row = Segmented<Given>;
  constexpr int threads = tuning::grid_threads;
  constexpr int count = Row::E::at_once;
  await_earlier_work();
  operands.resolve();
  const Row row{operands};
  using Index = typename Row::E::Index;
  const auto width = Index(row.cuts().width);
  const i64 first = i64(blockIdx.x) * threads * count + threadIdx.x;
  const Index rows_a_step = launch.grain;
  const Index columns_a_step = threads - rows_a_step * width;

  Index segment = Index(first) / width;
  Index column = Index(first) - segment * width;
  const auto next = [&](i64 i) {
    const Segment at{segment, i - column};
    const bool wraps = column + columns_a_step >= width;
    segment += rows_a_step + wraps;
    column += columns_a_step - (wraps ? width : 0);
    return at;
  };

  if (first + (count - 1) * threads < launch.n) {
    Segment at[count];
    typename Row::Out out[count];
    KILN_UNROLL
    for (int k = 0; k < count; ++k) {
      const i64 i = first + k * threads;
      at[k] = next(i);
      out[k] = row.values(i, at[k], {}, row.inputs(i));
    }
    KILN_UNROLL
    for (int k = 0; k < count; ++k) store_placed(row, first + k * threads, at[k], out[k]);
  } else if constexpr (count > 1) {
    _Pragma("unroll 1")
    for (i64 i = first; i < launch.n; i += threads) {
      const Segment at = next(i);
      store_placed(row, i, at, row.values(i, at, {}, row.inputs(i)));
    }
  }
}

/// The same in rectangular tiles, for loads that run down the columns: L1 does the transposing.
template <class Given>
KILN_FN void tiles(const Launch& /*launch*/, Given operands) {
  using Row = Segmented<Given>;
  constexpr int count = Row::E::at_once;
  constexpr int narrow = tuning::tile_warp_columns;
  constexpr int warps_across = tuning::tile_columns / narrow;
  await_earlier_work();
  operands.resolve();
  const Row row{operands};
  const auto [width, height] = row.cuts();
  const auto across = u32(divide_up(width, i64(tuning::tile_columns)));
  const i64 column = i64(blockIdx.x % across) * tuning::tile_columns +
                     warp_id() % warps_across * narrow + lane_id() % narrow;
  const i64 first = i64(blockIdx.x / across) * tuning::tile_rows_a_step * count +
                    warp_id() / warps_across * (32 / narrow) + lane_id() / narrow;
  if (column >= width || first >= height) return;

  // Past the last row, a thread evaluates its first element again, and stores nothing.
  Segment at[count];
  typename Row::Out out[count];
  KILN_UNROLL
  for (int k = 0; k < count; ++k) {
    const i64 wanted = first + k * tuning::tile_rows_a_step;
    const i64 segment = wanted < height ? wanted : first;
    at[k] = {segment, segment * width};
    out[k] = row.values(at[k].start + column, at[k], {}, row.inputs(at[k].start + column));
  }
  KILN_UNROLL
  for (int k = 0; k < count; ++k) {
    if (first + k * tuning::tile_rows_a_step < height)
      store_placed(row, at[k].start + column, at[k], out[k]);
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
