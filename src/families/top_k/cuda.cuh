// Each warp finds the best key of one chunk.
#pragma once

#include "families/top_k/job.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class T>
struct Least {
  using State = T;
  static constexpr bool commutes = true;
  static KILN_FN T combine(T left, T right) { return lesser(left, right); }
};

template <class Key>
KILN_FN void rank_chunks(const TopKJob& job) {
  using B = Bits<Key>;
  constexpr int batch = 64 / sizeof(B);
  await_earlier_work();
  const i64 number = i64(blockIdx.x) * (tuning::top_k_threads / 32) + warp_id();
  const int count = int(lesser(job.n - number * job.chunk, i64(job.chunk)));
  if (count <= 0) return;
  const B* keys = static_cast<const B*>(job.keys) + number * job.chunk;
  B best = ~B(0);
  _Pragma("unroll 1")
  for (int first = lane_id(); first < count; first += 32 * batch) {
    B held[batch];
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) held[k] = keys[lesser(first + 32 * k, count - 1)];
    KILN_UNROLL
    for (const B key : held) best = lesser(best, rank_of<Key>(key, B(job.flip)));
  }
  best = warp_reduce<Least<B>>(best);
  if (lane_id() != 0) return;
  static_cast<B*>(job.best)[number] = best;
  job.numbers[number] = number;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
