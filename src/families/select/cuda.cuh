// Stable stream compaction in one pass. Each warp packs what it keeps into shared memory, learns
// how much was kept before it, and copies its run out in whole lines.
//
// A tile writes only where it or earlier tiles have finished reading, so an output may be an input.
#pragma once

#include "families/select/tuning.hpp"
#include "kernels/cuda/look_back.cuh"
#include "kernels/cuda/stretch.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
using SelectStretch =
    Stretch<Row, tuning::select_packs(Row::shape), tuning::pack(Row::shape.widest)>;

/// Of a number up to `Most` in each lane, a bit at a time. An SM counts bits slowly, so this beats
/// a vote for each element.
template <int Most>
KILN_FN int sum_below(int own) {
  int sum = 0;
  KILN_UNROLL
  for (int bit = 1; bit <= Most; bit *= 2)
    sum += bit * __popc(__ballot_sync(all_lanes, own & bit) & lanes_below());
  return sum;
}

/// Packs the kept elements of one warp's stretch into `kept`, and counts them.
template <bool Whole, class Row>
KILN_FN int compact_stretch(const Row& row, const SelectStretch<Row>& stretch,
                            typename Row::Out* kept) {
  using S = SelectStretch<Row>;
  int count = 0;
  const auto compact_pack = [&](int offset, const auto& in) {
    typename Row::Element elements[S::width] = {};
    int own = 0;
    KILN_UNROLL
    for (int k = 0; k < S::width; ++k) {
      if (stretch.template has<Whole>(offset + k))
        elements[k] = row.element(stretch.start + offset + k, in[k]);
      else elements[k].kept = false;
      own += elements[k].kept;
    }
    const int below = sum_below<S::width>(own);
    int place = count + below;
    count += from_lane(below + own, 31);
    KILN_UNROLL
    for (int k = 0; k < S::width; ++k) {
      if (elements[k].kept) kept[place++] = elements[k].values;
    }
  };
  if constexpr (S::can_copy && sizeof(typename Row::In) == sizeof(typename Row::Out)) {
    // The inputs wait where the results will be, which never overtake them.
    stretch.template copy<Whole>(kept);
    constexpr int unrolled = Whole ? 4 : 1;
#pragma unroll unrolled
    for (int p = 0; p < stretch.template packs<Whole>(); ++p) {
      const int offset = lane_id() * S::width + p * S::step;
      const auto in = load_pack<S::width>(reinterpret_cast<const typename Row::In*>(kept + offset));
      __syncwarp();
      compact_pack(offset, in.lanes);
    }
  } else {
    stretch.template each_pack<Whole>(compact_pack);
  }
  return count;
}

template <class Row>
KILN_FN void select(const Launch& given, Row row) {
  constexpr int threads = tuning::select_threads;
  constexpr int size = tuning::select_tile(Row::shape) / (threads / 32);
  __shared__ __align__(16) typename Row::Out tile[threads / 32][size];
  const Launch launch = begin_row(given, row);
  const LookBack<Add<i64>> chain(launch);
  const SelectStretch<Row> stretch(launch, row, chain.tile() * (threads / 32) + warp_id());
  auto* kept = tile[warp_id()];
  const int count = stretch.is_whole() ? compact_stretch<true>(row, stretch, kept)
                                       : compact_stretch<false>(row, stretch, kept);

  const i64 before = chain.template prefix<threads>(count);
  // The first step only reaches the start of a line.
  const int first = lane_id() - int(before % 32);
  if (first >= 0 && first < count) store_one(row, before + first, kept[first]);
  _Pragma("unroll 8")
  for (int k = first + 32; k < count; k += 32) store_one(row, before + k, kept[k]);
  if (chain.is_last() && threadIdx.x == threads - 1) store_results(row, tuple(before + count));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
