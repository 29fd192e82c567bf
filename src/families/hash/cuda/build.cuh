// A large insert, without a random access to global memory for most keys.
//
// Passes of `hash_partition` sort the batch by home bucket into ever smaller parts, until a part
// belongs to one window of the table. `hash_build` then inserts each part into a copy of its window
// in shared memory. Nothing else writes to the table meanwhile: a key that overflows its part was
// inserted directly by the pass before, and one whose sequence leaves its window is set aside for
// the launch after.
#pragma once

#include "families/hash/cuda/direct.cuh"
#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Sorts one block's worth of entries in shared memory, and appends each run to its part.
template <class Table>
class Partitioner {
  using Entry = typename Table::Entry;
  static constexpr int radix = 1 << tuning::partition_bits;
  static constexpr int threads = tuning::partition_threads;
  static constexpr int size = tuning::partition_size(sizeof(Entry));
  static constexpr int items = size / threads;
  static_assert(radix == 256, "a digit is a byte");

 public:
  struct Shared {
    Entry ordered[size];
    u8 digits[size];
    u32 starts[radix];   ///< First the length of each digit's run, then where it starts.
    u32 fitting[radix];  ///< Where the entries of a run start that its part has no room for.
    i64 shifts[radix];   ///< From a place in `ordered` to one in `job.to`.
  };

  KILN_FN Partitioner(const HashJob& job, Shared& shared) : job_(job), shared_(shared) {}

  /// All threads call.
  KILN_FN void run() {
    if (!locate()) return;
    rank();
    const bool overflows = claim_room();
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      if (k * threads + threadIdx.x >= count_) break;
      const u32 place = shared_.starts[u8(ranks_[k])] + (ranks_[k] >> 8);
      shared_.ordered[place] = entries_[k];
      shared_.digits[place] = u8(ranks_[k]);
    }
    __syncthreads();
    for (u32 place = threadIdx.x; place < count_; place += threads) {
      const int digit = shared_.digits[place];
      if (place < shared_.fitting[digit])
        static_cast<Entry*>(job_.to.entries)[shared_.shifts[digit] + place] =
            shared_.ordered[place];
    }
    if (overflows) insert_overflow();
  }

 private:
  /// The first pass reads the caller's arrays; in a later one, each part has its own blocks.
  KILN_FN bool locate() {
    const HashParts& from = job_.from;
    const u32 per_part = from.entries ? u32(divide_up(from.room, size)) : gridDim.x;
    const u32 part = blockIdx.x / per_part;
    const i64 offset = i64(blockIdx.x % per_part) * size;
    const i64 left = (from.entries ? filled(from, part) : batch_size(job_)) - offset;
    first_ = part * from.room + offset;
    first_part_ = from.entries ? part << (from.shift - job_.to.shift) : 0;
    count_ = u32(lesser(left, i64(size)));
    return left > 0;
  }

  KILN_FN void rank() {
    if (threadIdx.x < radix) shared_.starts[threadIdx.x] = 0;
    const auto* source = static_cast<const Entry*>(job_.from.entries);
    const Batch<typename Table::Word> batch{job_};
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      const u32 i = k * threads + threadIdx.x;
      entries_[k] = i >= count_ ? Entry{} : source ? source[first_ + i] : batch.given(first_ + i);
    }
    __syncthreads();
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      const u32 home = Table(job_.table).start(entries_[k].key).bucket;
      const u32 digit = (home >> job_.to.shift) - first_part_;
      if (k * threads + threadIdx.x < count_)
        ranks_[k] = atomicAdd(&shared_.starts[digit], 1) << 8 | digit;
    }
    __syncthreads();
  }

  /// Returns whether any part is too full for its run.
  KILN_FN bool claim_room() {
    const int digit = threadIdx.x;
    const i64 part = first_part_ + digit;
    const u32 length = digit < radix ? shared_.starts[digit] : 0;
    const i64 before = length ? Atomics::add(job_.to.counts + part, length) : 0;
    const u32 start = exclusive_sum_of_256(length);
    const u32 fits = u32(lesser(greater(job_.to.room - before, i64(0)), i64(length)));
    if (digit < radix) {
      shared_.starts[digit] = start;
      shared_.fitting[digit] = start + fits;
      shared_.shifts[digit] = part * job_.to.room + before - start;
    }
    return __syncthreads_or(fits < length);
  }

  KILN_FN void insert_overflow() const {
    const Table table(job_.table);
    HashTally tally{};
    u32 done = 0;
    for (u32 place = threadIdx.x; place < count_; place += threads) {
      if (place < shared_.fitting[shared_.digits[place]]) continue;
      const Entry entry = shared_.ordered[place];
      table.insert(entry, table.start(entry.key), job_, tally);
      ++done;
    }
    note_repeats(job_, done > tally.entries);
    record_block<threads>(job_, tally);
  }

  const HashJob& job_;
  Shared& shared_;
  i64 first_;
  u32 first_part_;
  u32 count_;
  Entry entries_[items];
  u32 ranks_[items];  ///< The digit in the low byte, the rank within its run above.
};

template <class Table>
KILN_FN void hash_partition(HashJob job) {
  __shared__ typename Partitioner<Table>::Shared shared;
  if (!begin_insert(job)) return;
  job.limit = 0;  // The host sends no bounded insert here; saying so removes its code.
  Partitioner<Table>(job, shared).run();
}

/// Consecutive buckets of the table, in shared memory. Slot k of every bucket stands side by side,
/// which spreads a warp over the banks.
///
/// Each bucket's empty slots are moved to its end on the way in. A key that is present then comes
/// before the first empty slot of its sequence, so one compare-and-swap both reads and claims a
/// slot.
template <class Table>
class Window {
  using Entry = typename Table::Entry;
  static constexpr int size = Table::bucket_size;
  using Bucket = Pack<Entry, size>;

 public:
  static constexpr u32 buckets = tuning::window_buckets(sizeof(Bucket));
  using Shared = Entry[size][buckets];

  KILN_FN Window(const HashJob& job, Shared& slots, u32 number)
      : job_(job),
        slots_(slots),
        first_(number * buckets),
        count_(lesser(buckets, job.table.buckets - first_)),
        original_(static_cast<Bucket*>(job.table.slots) + first_) {}

  KILN_FN void load() const {
    _Pragma("unroll 4")
    for (u32 b = threadIdx.x; b < count_; b += tuning::build_threads) {
      const Bucket bucket = original_[b];
      int used = 0;
      KILN_UNROLL
      for (int k = 0; k < size; ++k) slots_[k][b] = {Entry::empty, Entry::empty};
      KILN_UNROLL
      for (const Entry& slot : bucket.lanes) {
        if (slot.key != Entry::empty) slots_[used++][b] = slot;
      }
    }
  }

  KILN_FN void store() const {
    for (u32 b = threadIdx.x; b < count_; b += tuning::build_threads) {
      Bucket bucket;
      KILN_UNROLL
      for (int k = 0; k < size; ++k) bucket.lanes[k] = slots_[k][b];
      original_[b] = bucket;
    }
  }

  /// False if the key's sequence leaves the window first, as every sequence does in the end; or if
  /// it must be logged, which whole warps do faster.
  KILN_FN bool insert(Entry entry, u32& added) const {
    if (entry.key >= Entry::erased) return false;
    const Table table(job_.table);
    for (auto at = table.start(entry.key); at.bucket - first_ < count_; table.advance(at)) {
      Entry* slot = &slots_[0][at.bucket - first_];
      auto held = claim(slot, entry);
      KILN_UNROLL
      for (int k = 1; k < size; ++k) {
        if (held != Entry::empty && held != entry.key) held = claim(slot += buckets, entry);
      }
      added += held == Entry::empty;
      if (held == entry.key && job_.repeats.logs_present) return false;
      if (held == entry.key) merge<SharedAtomics>(slot, entry, job_);
      if (held == entry.key || held == Entry::empty) return true;
    }
    return false;
  }

 private:
  /// Takes the slot if it is empty, and returns the key that it held.
  static KILN_FN auto claim(Entry* slot, Entry entry) {
    using Word = typename Table::Word;
    auto* word = reinterpret_cast<unsigned long long*>(slot);
    if constexpr (sizeof(Entry) == 8) {
      return Word(atomicCAS(word, ~0ULL, bit_cast<u64>(entry)));
    } else {
      const Word held = atomicCAS(word, Entry::empty, entry.key);
      if (held == Entry::empty) SharedAtomics::store(&slot->value, entry.value);
      return held;
    }
  }

  const HashJob& job_;
  Shared& slots_;
  u32 first_;
  u32 count_;
  Bucket* original_;
};

/// One block for each part of `job.from`. What it sets aside goes to the same part of `job.to`.
template <class Table>
KILN_FN void hash_build(const HashJob& job) {
  using Entry = typename Table::Entry;
  constexpr int threads = tuning::build_threads;
  __shared__ typename Window<Table>::Shared slots;
  __shared__ u32 set_aside;
  if (!begin_insert(job)) return;
  const u32 count = u32(filled(job.from, blockIdx.x));
  if (count == 0) return;
  const Entry* entries = static_cast<const Entry*>(job.from.entries) + blockIdx.x * job.from.room;
  Entry* aside = static_cast<Entry*>(job.to.entries) + blockIdx.x * job.to.room;
  prefetch_range(entries, 0, count * sizeof(Entry));
  const Window<Table> window(job, slots, blockIdx.x);
  window.load();
  if (threadIdx.x == 0) set_aside = 0;
  Entry next = entries[lesser(threadIdx.x, count - 1)];
  __syncthreads();

  u32 added = 0;
  u32 done = 0;
  for (u32 i = threadIdx.x; i < count; i += threads) {
    const Entry entry = next;
    next = entries[lesser(i + threads, count - 1)];
    if (window.insert(entry, added)) ++done;
    else aside[atomicAdd(&set_aside, 1)] = entry;
  }
  note_repeats(job, done > added);
  record_block<threads>(job, {added, added, 0});
  window.store();
  if (threadIdx.x == 0) job.to.counts[blockIdx.x] = set_aside;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
