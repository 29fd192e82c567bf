// Finishes a row's reductions within the launch that began them.
//
// Each block posts a partial total. The last block of the grid collects them by their index, so the
// timing of the blocks cannot change the bits, and leaves their slots zero. No other block waits.
#pragma once

#include "kernels/cuda/stamped.cuh"
#include "kernels/scratch.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Takes the total of each warp; gives the block's to its first warp.
template <int Threads, class Fold>
KILN_FN typename Fold::State reduce_warps(typename Fold::State warp_total) {
  __shared__ typename Fold::State totals[Threads / 32];
  if (lane_id() == 0) totals[warp_id()] = warp_total;
  __syncthreads();
  if (warp_id() != 0) return warp_total;
  return warp_reduce<Fold>(lane_id() < Threads / 32 ? totals[lane_id()] : Fold::identity(),
                           Threads / 32 > 16 ? 32 : 16);
}

template <class State>
KILN_FN void post_total(const Launch& launch, PostedTotals layout, u32 slot, const State& total) {
  Stamped<State>::post(layout.slots(launch), slot, total, 1);
}

/// This thread's share of `count` partial totals: neighbours, if their order matters.
template <int Threads, class Fold>
KILN_FN typename Fold::State collect_share(volatile u64* slots, u32 count) {
  using Posted = Stamped<typename Fold::State>;
  constexpr int batch = Posted::size <= 2 ? 4 : 1;
  constexpr u32 step = Fold::commutes ? Threads : 1;
  const u32 run = (count + Threads - 1) / Threads;
  const u32 first = Fold::commutes ? threadIdx.x : threadIdx.x * run;
  const u32 end = Fold::commutes ? count : lesser(count, first + run);
  auto total = Fold::identity();
  _Pragma("unroll 1")
  for (u32 slot = first; slot < end; slot += batch * step) {
    Posted found[batch] = {};
    for (bool is_whole = false; !is_whole;) {
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (slot + k * step < end) found[k].read(slots, slot + k * step);
      }
      is_whole = true;
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) is_whole &= slot + k * step >= end || found[k].has(1);
    }
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      if (slot + k * step >= end) break;
      total = Fold::combine(total, found[k].value());
      Posted::erase(slots, slot + k * step);
    }
  }
  return total;
}

KILN_FN void signal_host(const Launch& launch) {
  if (launch.done) {
    asm volatile("st.release.sys.global.u32 [%0], 1;" ::"l"(launch.done) : "memory");
  }
}

/// Takes each thread's total. All threads call.
template <int Threads, class Row>
KILN_FN void finish_totals(const Launch& launch, const Row& row, typename Row::State total,
                           PostedTotals layout) {
  using Fold = typename Row::Fold;
  if constexpr (Row::folds) {
    total = reduce_warps<Threads, Fold>(warp_reduce<Fold>(total));
    if (layout.count() > 1) {
      if (threadIdx.x == 0) {
        if (launch.done) __threadfence();  // The host will take this block's writes as done.
        post_total(launch, layout, blockIdx.x, total);
      }
      if (blockIdx.x != gridDim.x - 1) return;
      __syncthreads();
      total = collect_share<Threads, Fold>(layout.slots(launch), layout.count());
      total = reduce_warps<Threads, Fold>(warp_reduce<Fold>(total));
    }
    if (threadIdx.x == 0) {
      store_results(row, row.finished(total));
      signal_host(launch);
    }
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
