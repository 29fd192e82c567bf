// Folds over the rows of a matrix in any layout: one kernel, for terms that the tuned ones cannot
// compute. A lane of HLL has a thread. A row of CSR has `Launch::grain` of them, or the whole warp
// if it is long.
#pragma once

#include "families/spmv/cuda/entries.cuh"
#include "families/spmv/stored_row.hpp"
#include "kernels/cuda/totals.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row, class Stored>
KILN_FN auto fold_entries(const Row& row, const Stored& stored, int first, int step) {
  auto sum = Row::Across::identity();
  _Pragma("unroll 4")
  for (decltype(stored.length) k = first; k < stored.length; k += step) {
    const auto entry = stored.template value<typename Row::T>(k);
    sum = Row::Across::combine(sum, row.term_at(stored.number, stored.column(k), entry));
  }
  return sum;
}

/// All lanes call.
template <class Row>
KILN_FN void fold_csr_rows(const Row& row, i64 r, int lanes, typename Row::State& sums) {
  using Across = typename Row::Across;
  const int lane = lane_id() & (lanes - 1);
  CsrRow own(row.matrix(), r);
  const bool is_long = lanes < 32 && own.length > i64(tuning::csr_most_per_lane) * lanes;
  if (is_long) own.length = 0;
  auto sum = warp_reduce<Across>(fold_entries(row, own, lane, lanes), lanes);
  for (u32 todo = __ballot_sync(all_lanes, is_long && lane == 0); todo; todo &= todo - 1) {
    const int owner = __ffs(todo) - 1;
    const CsrRow other(row.matrix(), from_lane(r, owner));
    const auto whole = warp_reduce<Across>(fold_entries(row, other, lane_id(), 32));
    if (lane_id() == owner) sum = whole;
  }
  if (lane == 0 && own.number >= 0) row.take(own.number, sum, sums);
}

template <class Row>
KILN_FN void any_layout(const Launch& launch, Row row) {
  constexpr int threads = tuning::spmv_threads;
  const Matrix& matrix = row.matrix();
  const i64 csr_blocks = divide_up(matrix.csr.rows * launch.grain, threads);
  const i64 blocks = csr_blocks + divide_up(place_count(matrix), threads);
  await_operands(row);
  auto sums = Row::Fold::identity();
  for (i64 block = blockIdx.x; block < blocks; block += gridDim.x) {
    if (block < csr_blocks) {
      fold_csr_rows(row, (block * threads + threadIdx.x) / launch.grain, launch.grain, sums);
    } else {
      const LaneRow own(matrix, (block - csr_blocks) * threads + threadIdx.x);
      if (own.number >= 0) row.take(own.number, fold_entries(row, own, 0, 1), sums);
    }
  }
  finish_totals<threads>(launch, row, sums, {gridDim.x});
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
