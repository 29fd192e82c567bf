// A reduction by offsets, in one launch, for an input too short to repay the three of flat.cuh. A
// team of threads folds each segment, and the whole block one that is long for its team.
#pragma once

#include "families/segments/cuda/widths.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// This thread's share of a segment that `size` threads take in turn.
template <class Row>
KILN_FN typename Row::State fold_strided(const Row& row, Segment at, int end, int size) {
  using Fold = typename Row::Fold;
  constexpr int batch = Row::shape.loaded <= 8 ? 8 : 2;
  auto total = Fold::identity();
  _Pragma("unroll 1")
  for (int first = int(at.start) + (threadIdx.x & (size - 1)); first < end; first += batch * size) {
    typename Row::In in[batch] = {};
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      if (first + k * size < end) in[k] = row.inputs(first + k * size);
    }
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      if (first + k * size < end)
        total = Fold::combine(total, row.terms(Phase<0>{}, first + k * size, at, {}, in[k]));
    }
  }
  return total;
}

/// `Launch::grain` threads make a team. The fold must commute.
template <class Given>
KILN_FN void segments_by_teams(const Launch& given, Given operands) {
  using Row = Segmented<Given>;
  using Fold = typename Row::Fold;
  __shared__ u32 long_ones[tuning::teams_threads];
  __shared__ u32 long_count;
  if (threadIdx.x == 0) long_count = 0;
  __syncthreads();
  const Launch launch = begin_row(given, operands);
  const Row row{operands};
  const auto& cuts = row.cuts();

  // The first round is the teams'. In each later one the block is a single team.
  int size = launch.grain;
  i64 segment = (i64(blockIdx.x) * blockDim.x + threadIdx.x) >> (__ffs(size) - 1);
  _Pragma("unroll 1")
  for (u32 round = 0;; ++round) {
    const Segment at{segment, cuts[lesser(segment, cuts.count)]};
    const i64 end = cuts[lesser(segment + 1, cuts.count)];
    const bool is_sound = 0 <= at.start && at.start <= end && end <= launch.n;
    cuts.require(is_sound);
    const bool is_long =
        is_sound && size < blockDim.x && end - at.start > tuning::most_team_steps * size;
    const bool leads = (threadIdx.x & (size - 1)) == 0 && segment < cuts.count;
    if (is_long && leads) long_ones[atomicAdd(&long_count, 1)] = u32(segment);
    const auto total = group_reduce<Fold, Row>(
        is_sound && !is_long ? fold_strided(row, at, int(end), size) : Fold::identity(), size);
    if (leads && !is_long) row.store_ends(segment, row.ends(at, {{total}}, {}));
    __syncthreads();
    if (round == long_count) return;
    segment = long_ones[round];
    size = blockDim.x;
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
