// Finds the best rank in each chunk of each row. A chunk past a length from the device has the
// worst.
#pragma once

#include "families/segmented_sort/job.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A thread has four keys in each of four chunks.
template <class R>
KILN_FN void rank_row_chunks(const RowChunksJob& job) {
  constexpr int per_lane = 4;
  constexpr int batch = tuning::row_chunk_tile / tuning::row_chunk_threads / per_lane;
  const int lanes = job.chunk / per_lane;
  const int teams = blockDim.x / lanes;
  const int team = threadIdx.x / lanes;
  const int member = threadIdx.x % lanes;
  await_earlier_work();
  const i64 width = job.segments[1];
  const i64 total = job.chunks * job.segments.count;
  const i64 first = i64(blockIdx.x) * (teams * batch) + team;
  with_ranking<R>(job.order, [&]<class Word>(Word, const Ranking<R>& ranking) {
    Word held[batch][per_lane];
    int counts[batch];
    KILN_UNROLL
    for (int b = 0; b < batch; ++b) {
      const i64 chunk = first + b * teams;
      const i64 row = total >> 31 ? chunk / job.chunks : u32(chunk) / u32(job.chunks);
      const i64 column = (chunk - row * job.chunks) * job.chunk + member;
      const Word* keys = static_cast<const Word*>(job.keys) + row * job.segments.width + column;
      counts[b] = chunk < total ? int(greater(lesser(width - column, i64(job.chunk)), i64(0))) : 0;
      KILN_UNROLL
      for (int k = 0; k < per_lane; ++k) held[b][k] = k * lanes < counts[b] ? keys[k * lanes] : 0;
    }
    KILN_UNROLL
    for (int b = 0; b < batch; ++b) {
      R best = ~R(0);
      KILN_UNROLL
      for (int k = 0; k < per_lane; ++k) {
        if (k * lanes < counts[b]) best = lesser(best, ranking.rank(held[b][k]));
      }
      best = warp_reduce<Least<R>>(best, lanes);
      const i64 chunk = first + b * teams;
      if (member == 0 && chunk < total) static_cast<R*>(job.ranks)[chunk] = best;
    }
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
