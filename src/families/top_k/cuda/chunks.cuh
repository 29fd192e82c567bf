// Finds the best key of each chunk.
#pragma once

#include "families/top_k/job.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Key>
KILN_FN void rank_chunks(const TopKJob& job) {
  using B = Bits<Key>;
  constexpr int batch = 64 / sizeof(B);
  await_earlier_work();
  const i64 start =
      (i64(blockIdx.x) * (tuning::chunk_threads / 32) + warp_id()) * tuning::most_chunk;
  const int count = int(lesser(job.n - start, tuning::most_chunk));
  const int chunk = 1 << job.chunk_shift;
  const auto* keys = static_cast<const KeyWord<Key>*>(job.keys) + start;
  B* ranks = static_cast<B*>(job.chunk_ranks) + (start >> job.chunk_shift);
  B best = ~B(0);
  _Pragma("unroll 1")
  for (int first = 0; first < ((count + chunk - 1) & -chunk); first += 32 * batch) {
    B held[batch];
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) held[k] = keys[lesser(first + 32 * k + lane_id(), count - 1)];
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      best = lesser(best, rank_of<Key>(held[k], B(job.flip)));
      if ((first + 32 * (k + 1)) & (chunk - 1)) continue;
      best = warp_reduce<Least<B>>(best, chunk);
      const int at = first + 32 * k + lane_id();
      if ((lane_id() & (chunk - 1)) == 0 && (at & -chunk) < count)
        ranks[at >> job.chunk_shift] = best;
      best = ~B(0);
    }
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
