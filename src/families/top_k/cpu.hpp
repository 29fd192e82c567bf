// Finds the best key of each chunk, in a loop that vectorises.
#pragma once

#include "families/top_k/job.hpp"
#include "kernels/cpu/block.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Key>
inline void rank_chunks(const TopKJob& job) {
  using B = Bits<Key>;
  parallel_for(job.threads, divide_up(job.n, job.chunk), [job](i64 number) {
    const B* keys = static_cast<const B*>(job.keys) + number * job.chunk;
    const i64 count = lesser(job.n - number * job.chunk, i64(job.chunk));
    for (i64 k = 0; k < count; k += line_bytes / sizeof(B))
      prefetch(keys + k + tuning::cpu_elements_ahead);
    B best = ~B(0);
    for (i64 k = 0; k < count; ++k) best = lesser(best, rank_of<Key>(keys[k], B(job.flip)));
    static_cast<B*>(job.best)[number] = best;
    job.numbers[number] = number;
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
