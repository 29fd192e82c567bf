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
using SelectStretch = Stretch<Row, tuning::select_packs(Row::widest, sizeof(typename Row::Out))>;

/// Packs the kept elements of one warp's stretch into `kept`, and counts them.
template <bool Whole, class Row>
KILN_FN int compact_stretch(const Row& row, i64 start, i64 n, typename Row::Out* kept) {
  using S = SelectStretch<Row>;
  int count = 0;
  S::template each_pack<Whole>(row, start, n, kept, [&](int offset, const auto& in) {
    typename Row::Out out[S::width] = {};
    bool keep[S::width];
    int place = count;
    KILN_UNROLL
    for (int k = 0; k < S::width; ++k) {
      const i64 i = start + offset + k;
      keep[k] = (Whole || i < n) && row.element(i, in[k], out[k]);
      const u32 keepers = __ballot_sync(all_lanes, keep[k]);
      place += __popc(keepers & lanes_below());
      count += __popc(keepers);
    }
    KILN_UNROLL
    for (int k = 0; k < S::width; ++k) {
      if (keep[k]) kept[place++] = out[k];
    }
  });
  return count;
}

template <class Row>
KILN_FN void select(const Launch& launch, Row row) {
  constexpr int threads = tuning::select_threads;
  constexpr int size = SelectStretch<Row>::size;
  __shared__ __align__(16) typename Row::Out tile[threads / 32][size];
  await_earlier_work();
  row.resolve();
  const LookBack<Sum, i64> chain(launch);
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
  if (chain.is_last() && threadIdx.x == threads - 1) *row.arg.count = before + count;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
