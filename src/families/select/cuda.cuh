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

/// Packs the kept elements of one warp's stretch into `kept`, and counts them.
template <bool Whole, class Row>
KILN_FN int compact_stretch(const Row& row, i64 start, i64 n, typename Row::Out* kept) {
  using S = SelectStretch<Row>;
  int count = 0;
  const auto compact_pack = [&](int offset, const auto& in) {
    typename Row::Element elements[S::width] = {};
    int place = count;
    KILN_UNROLL
    for (int k = 0; k < S::width; ++k) {
      if (Whole || start + offset + k < n) elements[k] = row.element(start + offset + k, in[k]);
      else elements[k].kept = false;
      const u32 keepers = __ballot_sync(all_lanes, elements[k].kept);
      place += __popc(keepers & lanes_below());
      count += __popc(keepers);
    }
    KILN_UNROLL
    for (int k = 0; k < S::width; ++k) {
      if (elements[k].kept) kept[place++] = elements[k].values;
    }
  };
  if constexpr (Whole && S::can_copy && sizeof(typename Row::In) == sizeof(typename Row::Out)) {
    // The inputs wait where the results will be, which never overtake them.
    S::copy(row, start, kept);
    const int own = lane_id() * S::width;
    _Pragma("unroll 4")
    for (int offset = own; offset < own + S::size; offset += S::step) {
      const auto in = load_pack<S::width>(reinterpret_cast<const typename Row::In*>(kept + offset));
      __syncwarp();
      compact_pack(offset, in.lanes);
    }
  } else {
    S::template each_pack<Whole>(row, start, n, compact_pack);
  }
  return count;
}

template <class Row>
KILN_FN void select(const Launch& launch, Row row) {
  constexpr int threads = tuning::select_threads;
  constexpr int size = SelectStretch<Row>::size;
  __shared__ __align__(16) typename Row::Out tile[threads / 32][size];
  await_earlier_work();
  row.resolve();
  const LookBack<Add<i64>> chain(launch);
  const i64 start = (chain.tile() * (threads / 32) + warp_id()) * size;
  auto* kept = tile[warp_id()];
  const int count = launch.aligned && start + size <= launch.n
                        ? compact_stretch<true>(row, start, launch.n, kept)
                        : compact_stretch<false>(row, start, launch.n, kept);

  const i64 before = chain.template prefix<threads>(count);
  _Pragma("unroll 4")
  for (int k = lane_id() - int(before % 32); k < count; k += 32) {
    if (k >= 0) store_one(row, before + k, kept[k]);
  }
  if (chain.is_last() && threadIdx.x == threads - 1) store_results(row, tuple(before + count));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
