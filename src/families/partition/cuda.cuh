// A stable partition in one pass. Each warp packs its selected elements from the front of its part
// of shared memory, and the rest from the back. It looks back to learn how many were selected
// before it, which also says how many were not.
#pragma once

#include "families/partition/job.hpp"
#include "kernels/cuda/look_back.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Packs `count` elements from `first` on, and gives how many are selected.
template <bool Whole, class Word>
KILN_FN int pack_both_ends(const PartitionJob& job, i64 first, int count, Word* packed) {
  constexpr int batch = tuning::partition_batch;
  const Word* values = static_cast<const Word*>(job.values) + first;
  const u8* flags = job.flags + first;
  int selected = 0;
  _Pragma("unroll 2")
  for (int start = lane_id(); start - lane_id() < count; start += 32 * batch) {
    Word held[batch];
    u8 are_set[batch];
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      const bool exists = Whole || start + 32 * k < count;
      held[k] = exists ? load_once(values + start + 32 * k) : 0;
      are_set[k] = exists ? load_once(flags + start + 32 * k) : 0;
    }
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      const u32 votes = __ballot_sync(all_lanes, are_set[k]);
      const int before = selected + __popc(votes & lanes_below());
      const int own = start + 32 * k;
      if (Whole || own < count) packed[are_set[k] ? before : count - 1 - (own - before)] = held[k];
      selected += __popc(votes);
    }
  }
  return selected;
}

/// Copies `count` elements, `step` apart in shared memory, in whole lines after the first.
template <class Word>
KILN_FN void copy_run(const Word* from, int step, int count, void* array, i64 first) {
  Word* to = static_cast<Word*>(array) + first;
  _Pragma("unroll 4")
  for (int k = lane_id() - int(first % 32); k < count; k += 32) {
    if (k >= 0) to[k] = from[k * step];
  }
}

template <class Word>
KILN_FN void partition(const PartitionJob& job) {
  constexpr int threads = tuning::partition_tile_threads;
  constexpr int size = 32 * tuning::partition_items(sizeof(Word));
  __shared__ Word tile[threads / 32][size];
  await_earlier_work();
  const LookBack<Add<i64>> chain(job.look_back);
  const i64 first = (chain.tile() * (threads / 32) + warp_id()) * (32 * job.items);
  const int count =
      int(greater(lesser(shortened(job.n, job.length) - first, i64(32) * job.items), i64(0)));
  Word* packed = tile[warp_id()];
  const int selected = count == size ? pack_both_ends<true>(job, first, size, packed)
                                     : pack_both_ends<false>(job, first, count, packed);
  const i64 before = chain.template prefix<threads>(selected);
  copy_run(packed, 1, selected, job.selected, before);
  if (job.rejected)
    copy_run(packed + count - 1, -1, count - selected, job.rejected, first - before);
  if (chain.is_last() && threadIdx.x == threads - 1) *job.count = before + selected;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
