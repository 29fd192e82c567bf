// Finishes a row's reductions within the launch that began them.
//
// Each block leaves a partial total in scratch. Whichever block arrives last adds them in the order
// of their index, so the timing of the blocks cannot change the bits.
#pragma once

#include "kernels/cuda/block.cuh"
#include "kernels/scratch.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
KILN_FN void reduce_across_warp(Accumulator<Row>& sums) {
  sums.each([&](auto op, auto total, auto) {
    sums.totals.*total = warp_reduce<decltype(op)>(sums.totals.*total);
  });
}

/// Leaves the block's total in its first warp.
template <int Threads, class Row>
KILN_FN void reduce_across_block(Accumulator<Row>& sums) {
  __shared__ Accumulator<Row> warp_sums[Threads / 32];
  reduce_across_warp(sums);
  if (lane_id() == 0) warp_sums[warp_id()] = sums;
  __syncthreads();
  if (warp_id() == 0) {
    sums = lane_id() < Threads / 32 ? warp_sums[lane_id()] : sums.identity();
    reduce_across_warp(sums);
  }
}

KILN_FN void signal_host(const Launch& launch) {
  if (launch.done) {
    asm volatile("st.release.sys.global.u32 [%0], 1;" ::"l"(launch.done) : "memory");
  }
}

/// All threads call.
template <int Threads, class Row>
KILN_FN void finish_totals(const Launch& launch, const Row& row, Accumulator<Row> sums,
                           Partials layout) {
  if constexpr (HasTotals<Row>) {
    reduce_across_block<Threads>(sums);
    if (layout.count() > 1) {
      auto* partials = static_cast<Accumulator<Row>*>(launch.scratch);
      bool last = false;
      if (threadIdx.x == 0) {
        partials[blockIdx.x] = sums;
        last = arrives_last(launch.counters, gridDim.x);
      }
      if (!__syncthreads_or(last)) return;
      sums = sums.identity();
      _Pragma("unroll 4")
      for (u32 k = threadIdx.x; k < u32(layout.count()); k += Threads) sums.merge(partials[k]);
      reduce_across_block<Threads>(sums);
    }
    if (threadIdx.x == 0) {
      row.finish(sums.totals);
      signal_host(launch);
    }
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
