// A stable partition in one pass. A thread parts its tile into two buffers without a branch, waits
// for the count before the tile, and copies them out.
#pragma once

#include "families/partition/job.hpp"
#include "kernels/cpu/look_back.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Word>
inline void partition(const PartitionJob& job) {
  constexpr int size = tuning::cpu_tile(4 * sizeof(Word));
  const i64 n = shortened(job.n, job.length);
  LookBack<Add<i64>> chain(0);
  chain.run(job.threads, divide_up(n, size), [&](i64 tile) {
    const i64 first = tile * size;
    const i64 count = lesser(n - first, i64(size));
    const Word* values = static_cast<const Word*>(job.values) + first;
    const u8* flags = job.flags + first;
    Word selected[size];
    Word rejected[size];
    i64 kept = 0;
    for (i64 k = 0; k < count; ++k) {
      selected[kept] = rejected[k - kept] = values[k];
      kept += flags[k] != 0;
    }
    const i64 before = chain.prefix(tile, kept);
    const auto copy = [&](void* array, i64 at, const Word* from, i64 length) {
      copy_out(static_cast<char*>(array) + at * sizeof(Word), reinterpret_cast<const char*>(from),
               length * sizeof(Word), n * i64(sizeof(Word)) >= tuning::cpu_streaming_bytes);
    };
    copy(job.selected, before, selected, kept);
    if (job.rejected) copy(job.rejected, first - before, rejected, count - kept);
  });
  *job.count = chain.total();
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
