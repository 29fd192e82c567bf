// A short batch for a small table. One block decides in shared memory which slot each key gets, and
// which of equal keys has the last word. Only then does it write to the table, so no thread waits
// for an atomic in global memory, and repeats need no further pass.
#pragma once

#include "families/hash/cuda/direct.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A thread has one pair.
template <class Table>
class OnChipInsert {
  using Word = typename Table::Word;
  using Entry = typename Table::Entry;
  static constexpr u32 no_slot = ~0U;
  static constexpr u32 surplus = ~0U;  ///< The rank of a key for which there is no room.

 public:
  struct Counts {
    u32 claimed;
    u32 markers;  ///< Among the claimed slots.
  };

  KILN_FN OnChipInsert(const HashJob& job, Counts& counts)
      : job_(job),
        slots_(static_cast<Entry*>(job.table.slots)),
        count_(job.table.buckets * Table::bucket_size + marker_slots),
        keys_(&dynamic_shared<Word>()),
        ranks_(reinterpret_cast<u32*>(keys_ + count_)),
        counts_(counts),
        is_wanted_(threadIdx.x < batch_size(job)),
        entry_(Batch<Word>{job}.given(is_wanted_ ? threadIdx.x : 0)) {}

  /// All threads call.
  KILN_FN void run() {
    const u64 held = job_.limit ? Atomics::load(&job_.table.counts->size) : 0;
    const u64 room = job_.limit ? job_.limit - lesser(held, job_.limit) : ~u64(0);
    while (!claim_slots(room)) __syncthreads();

    const bool writes =
        is_wanted_ &&
        (combines() ? has_claimed_ : ranks_[slot_] == rank() && !(was_present_ && keeps()));
    if (writes) slots_[slot_] = {Table::stored(entry_.key), entry_.value};
    const int accepted = __syncthreads_count(is_wanted_);
    if (is_wanted_ && combines() && !writes) merge<Atomics>(slots_ + slot_, entry_, job_);
    if (threadIdx.x == 0)
      record<Atomics>(job_, counts_.claimed, counts_.claimed - counts_.markers,
                      batch_size(job_) - accepted);
  }

 private:
  /// False if there were more new keys than `room`. The surplus is then rejected, and the rest must
  /// claim again, since they may have passed a slot that stays empty.
  KILN_FN bool claim_slots(u64 room) {
    _Pragma("unroll 4")
    for (u32 slot = threadIdx.x; slot < count_; slot += blockDim.x) {
      keys_[slot] = slots_[slot].key;
      ranks_[slot] = 0;
    }
    if (threadIdx.x == 0) counts_ = {};
    __syncthreads();
    has_claimed_ = false;
    if (is_wanted_) slot_ = find_slot();
    __syncwarp();
    is_wanted_ &= slot_ != no_slot;
    const bool is_surplus = has_claimed_ && atomicAdd(&counts_.claimed, 1) >= room;
    if (is_surplus || (is_wanted_ && !combines()))
      atomicMax(ranks_ + slot_, is_surplus ? surplus : rank());
    if (!__syncthreads_or(is_surplus)) return true;
    is_wanted_ = is_wanted_ && ranks_[slot_] != surplus;
    return false;
  }

  KILN_FN u32 find_slot() {
    const Table table(job_.table);
    auto at = table.start(entry_.key);
    const auto found = table.template search<false>(entry_.key, at);
    was_present_ = found.present;
    if (found.present) return u32(found.slot - slots_);
    if (entry_.key >= Entry::erased)
      return claim_among<1>(count_ - marker_slots + u32(entry_.key - Entry::erased));
    for (;; table.advance(at)) {
      const u32 slot = claim_among<Table::bucket_size>(at.bucket * Table::bucket_size);
      if (slot != no_slot || table.is_last(at)) return slot;
    }
  }

  /// The first of these slots, in the key's order, that is free or has gone to an equal key.
  template <int Count>
  KILN_FN u32 claim_among(u32 first) {
    const Word key = Table::stored(entry_.key);
    u32 matches = 0;
    u32 vacant = 0;
    u32 markers = 0;
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) {
      const Word held = Atomics::load(keys_ + first + k);
      matches |= u32(held == key) << k;
      vacant |= u32(held >= Entry::erased) << k;
      markers |= u32(held == Entry::erased) << k;
    }
    if (matches != 0) return first + __ffs(matches) - 1;
    for (KeyOrder<Count> order(key, vacant); !order.is_done(); order.advance()) {
      const Word free = markers >> order.slot() & 1 ? Entry::erased : Entry::empty;
      const Word held = atomicCAS(
          reinterpret_cast<Atomics::Native<Word>*>(keys_ + first + order.slot()), free, key);
      has_claimed_ = held == free;
      if (held == Entry::erased) atomicAdd(&counts_.markers, 1);
      if (has_claimed_ || held == key) return first + order.slot();
    }
    return no_slot;
  }

  KILN_FN bool keeps() const { return job_.merge == Merge::keep; }
  KILN_FN bool combines() const { return job_.merge != Merge::assign && !keeps(); }
  /// Of equal keys, the pair of the highest rank gives the value.
  KILN_FN u32 rank() const { return keeps() ? blockDim.x - threadIdx.x : threadIdx.x + 1; }

  const HashJob& job_;
  Entry* slots_;
  u32 count_;
  Word* keys_;  ///< For each slot,
  u32* ranks_;  ///< and the highest rank that has come to it.
  Counts& counts_;
  bool is_wanted_;  ///< The thread has a pair, and it has not been rejected.
  Entry entry_;
  u32 slot_ = no_slot;
  bool was_present_ = false;
  bool has_claimed_ = false;
};

template <class Table>
KILN_FN void hash_on_chip(const HashJob& job) {
  __shared__ typename OnChipInsert<Table>::Counts counts;
  await_earlier_work();
  OnChipInsert<Table>(job, counts).run();
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
