// Single-pass scan. Each warp holds a stretch of the tile in shared memory until the total of
// everything before it is known, then scans the stretch and stores it.
//
// A tile is read whole before any of it is written, so the output may be one of the inputs.
#pragma once

#include "families/scan/tuning.hpp"
#include "kernels/cuda/look_back.cuh"
#include "kernels/cuda/stretch.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Turns a pack of terms into their prefixes, counted from `carry`, and advances `carry`.
template <class Row, int Width>
KILN_FN void scan_pack(typename Row::Out (&out)[Width], typename Row::Value& carry) {
  using Op = typename Row::Op;
  using T = typename Row::Value;
  KILN_UNROLL
  for (int k = 1; k < Width; ++k) out[k].out = Op::apply(out[k - 1].out, out[k].out);
  const T through = warp_inclusive_scan<Op>(out[Width - 1].out);
  const T earlier = T(__shfl_up_sync(all_lanes, through, 1));
  const T before = lane_id() == 0 ? carry : Op::apply(carry, earlier);
  KILN_UNROLL
  for (int k = Width - 1; k >= 0; --k) {
    if constexpr (Row::inclusive) out[k].out = Op::apply(before, out[k].out);
    else out[k].out = k == 0 ? before : Op::apply(before, out[greater(k - 1, 0)].out);
  }
  carry = Op::apply(carry, from_lane(through, 31));
}

template <class Row>
using ScanStretch = Stretch<Row, tuning::scan_packs>;

/// Leaves the stretch's terms in `staged`, and returns their total.
template <bool Whole, class Row>
KILN_FN auto evaluate_stretch(const Row& row, i64 start, i64 n, typename Row::Out* staged) {
  using Op = typename Row::Op;
  using S = ScanStretch<Row>;
  auto total = Op::template identity<typename Row::Value>();
  S::template each_pack<Whole>(row, start, n, staged, [&](int offset, const auto& in) {
    Pack<typename Row::Out, S::width> out;
    KILN_UNROLL
    for (int k = 0; k < S::width; ++k) {
      out.lanes[k].out = Op::template identity<typename Row::Value>();
      if (Whole || start + offset + k < n) row.element(start + offset + k, in[k], out.lanes[k]);
      total = Op::apply(total, out.lanes[k].out);
    }
    *reinterpret_cast<decltype(out)*>(staged + offset) = out;
  });
  return warp_reduce<Op>(total);
}

template <bool Whole, class Row>
KILN_FN void scan_stretch(const Row& row, i64 start, i64 n, const typename Row::Out* staged,
                          typename Row::Value carry) {
  using S = ScanStretch<Row>;
  constexpr int unrolled = Whole ? 4 : 1;
#pragma unroll unrolled
  for (int p = 0; p < tuning::scan_packs; ++p) {
    const int offset = p * S::step + lane_id() * S::width;
    auto out = load_pack<S::width>(staged + offset);
    scan_pack<Row>(out.lanes, carry);
    Packs<Row, S::width, Whole>::store(row, start + offset, n, out.lanes);
  }
}

template <class Row>
KILN_FN void scan(const Launch& launch, Row row) {
  constexpr int threads = tuning::scan_threads;
  constexpr int size = ScanStretch<Row>::size;
  __shared__ __align__(16) typename Row::Out tile[threads / 32][size];
  await_earlier_work();
  row.resolve();
  const LookBack<typename Row::Op, typename Row::Value> chain(launch);
  const i64 start = (chain.tile() * (threads / 32) + warp_id()) * size;
  const bool whole = launch.aligned && start + size <= launch.n;
  auto* staged = tile[warp_id()];
  const auto total = whole ? evaluate_stretch<true>(row, start, launch.n, staged)
                           : evaluate_stretch<false>(row, start, launch.n, staged);
  const auto carry = Row::Op::apply(row.arg.init.value, chain.template prefix<threads>(total));
  if (whole) scan_stretch<true>(row, start, launch.n, staged, carry);
  else if (start < launch.n) scan_stretch<false>(row, start, launch.n, staged, carry);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
