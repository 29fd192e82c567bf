// The first launch of a sort: one read of the keys counts every digit. The block that finishes last
// turns the counts into bin starts and notes which digits vary, so the host never needs to know.
// On the way it clears the status words of the passes.
#pragma once

#include "families/sort/key.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <int Digits>
KILN_FN void plan_passes(SortCounts& totals, SortState& state, i64 n) {
  const bool has_bin = threadIdx.x < sort_radix;
  u64 counts[Digits];
  KILN_UNROLL
  for (int d = 0; d < Digits; ++d) counts[d] = has_bin ? __ldcg(&totals.keys[d][threadIdx.x]) : 0;
  u32 varying = 0;
  KILN_UNROLL
  for (int d = 0; d < Digits; ++d) {
    const u64 start = exclusive_sum_of_256(counts[d]);
    if (has_bin) state.starts[d][threadIdx.x] = start;
    if (has_bin) totals.keys[d][threadIdx.x] = 0;
    varying |= u32(!__syncthreads_or(counts[d] == u64(n))) << d;
  }
  if (threadIdx.x < Digits) state.tickets[threadIdx.x] = 0;
  if (threadIdx.x == 0) state.varying = varying;
}

KILN_FN void clear_status(const SortJob& job) {
  auto* words = reinterpret_cast<Words<4>*>(static_cast<SortState*>(job.state) + 1);
  const i64 count = sort_status_bytes(job.n, job.tiles) / 16;
  for (i64 k = blockIdx.x * blockDim.x + threadIdx.x; k < count; k += gridDim.x * blockDim.x)
    words[k] = {};
}

template <class Key>
KILN_FN void sort_count(const SortJob& job) {
  using B = Bits<Key>;
  constexpr int digits = sort_digits(sizeof(Key));
  constexpr int threads = tuning::sort_count_threads;
  constexpr int copies = 32 / digits;  // Spread over the banks, so that lanes seldom collide.
  constexpr int batch = 8;
  __shared__ u32 counts[digits * sort_radix][copies];
  for (int k = threadIdx.x; k < digits * sort_radix * copies; k += threads)
    counts[k / copies][k % copies] = 0;
  __syncthreads();
  await_earlier_work();
  clear_status(job);

  const auto* keys = static_cast<const KeyWord<Key>*>(job.keys[0]);
  const i64 n = shortened(job.n, job.length);
  for (i64 first = i64(blockIdx.x) * threads * batch + threadIdx.x; first < n;
       first += i64(gridDim.x) * threads * batch) {
    const int left = int(lesser(n - first, i64(threads * batch)));
    B held[batch];
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) held[k] = k * threads < left ? keys[first + k * threads] : 0;
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      if (k * threads >= left) break;
      const B rank = rank_of<Key>(held[k], B(job.flip));
      KILN_UNROLL
      for (int d = 0; d < digits; ++d) {
        atomicAdd(&counts[d * sort_radix + u8(rank >> 8 * d)][threadIdx.x % copies], 1);
      }
    }
  }
  __syncthreads();

  SortCounts& totals = *static_cast<SortCounts*>(job.counts);
  for (int bin = threadIdx.x; bin < digits * sort_radix; bin += threads) {
    unsigned long long count = 0;
    KILN_UNROLL
    for (int c = 0; c < copies; ++c) count += counts[bin][c];
    auto* total = &totals.keys[bin / sort_radix][bin % sort_radix];
    if (count) atomicAdd(reinterpret_cast<unsigned long long*>(total), count);
  }
  __syncthreads();
  const bool last = threadIdx.x == 0 && arrives_last(&totals.arrivals, gridDim.x);
  if (__syncthreads_or(last)) plan_passes<digits>(totals, *static_cast<SortState*>(job.state), n);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
