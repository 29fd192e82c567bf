// Finishes a row's reductions within the launch that began them.
//
// Each block leaves a partial total in scratch. Whichever block arrives last combines them by their
// index, so the timing of the blocks cannot change the bits.
#pragma once

#include "kernels/cuda/block.cuh"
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
  return warp_reduce<Fold>(lane_id() < Threads / 32 ? totals[lane_id()] : Fold::identity());
}

/// This thread's share of `count` partial totals: neighbours, if their order matters.
template <int Threads, class Fold>
KILN_FN typename Fold::State share_of_partials(const typename Fold::State* partials, u32 count) {
  const u32 run = (count + Threads - 1) / Threads;
  const u32 first = Fold::commutes ? threadIdx.x : threadIdx.x * run;
  const u32 end = Fold::commutes ? count : lesser(count, first + run);
  auto total = Fold::identity();
  _Pragma("unroll 4")
  for (u32 k = first; k < end; k += Fold::commutes ? Threads : 1)
    total = Fold::combine(total, partials[k]);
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
                           Partials layout) {
  using Fold = typename Row::Fold;
  if constexpr (Row::folds) {
    total = reduce_warps<Threads, Fold>(warp_reduce<Fold>(total));
    if (layout.count() > 1) {
      auto* partials = static_cast<typename Row::State*>(launch.scratch);
      bool last = false;
      if (threadIdx.x == 0) {
        partials[blockIdx.x] = total;
        last = arrives_last(launch.counters, gridDim.x);
      }
      if (!__syncthreads_or(last)) return;
      total = share_of_partials<Threads, Fold>(partials, u32(layout.count()));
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
