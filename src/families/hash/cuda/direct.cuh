// Batch operations on a hash table: one thread for each key.
#pragma once

#include "families/hash/cuda/memory.cuh"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

KILN_FN i64 hash_item() { return i64(blockIdx.x) * tuning::hash_threads + threadIdx.x; }

/// How many entries a part holds. Its count goes on past its room.
KILN_FN i64 filled(const HashParts& parts, u32 part) {
  return lesser(i64(parts.counts[part]), parts.room);
}

/// All threads call, and it is a barrier for them.
template <int Threads>
KILN_FN void record_block(const HashJob& job, HashTally tally) {
  __shared__ u64 warp_sums[Threads / 32];
  constexpr int bits = 21;  // Enough for the keys of one block.
  const u64 sum =
      warp_sum(tally.entries | u64(tally.slots) << bits | u64(tally.rejected) << 2 * bits);
  if (lane_id() == 0) warp_sums[warp_id()] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  u64 total = 0;
  for (const u64 part : warp_sums) total += part;
  record<Atomics>(job, total % (1 << bits), (total >> bits) % (1 << bits), total >> 2 * bits);
}

/// The batch is the caller's arrays, an older table, or the parts of `job.from`, one for each warp.
template <class Table>
KILN_FN void hash_insert(const HashJob& job) {
  using Entry = typename Table::Entry;
  await_earlier_work();
  const Batch<typename Table::Word> batch{job};
  const Table table(job.table);
  const auto* parts = static_cast<const Entry*>(job.from.entries);
  i64 i = hash_item();
  i64 end = lesser(i + 1, job.n);
  if (parts && i < job.n) {
    const u32 part = u32(i / 32);
    i = part * job.from.room + lane_id();
    end = part * job.from.room + filled(job.from, part);
  }
  HashTally tally{};
  for (; i < end; i += 32) {
    if (!batch.holds(i)) continue;
    const Entry entry = parts ? parts[i] : batch.entry(i);
    const auto start = table.start(entry.key);
    if (sizeof(entry) > 8 && job.step == HashStep::combine) table.combine(entry, start, job);
    else table.insert(entry, start, job, tally);
  }
  record_block<tuning::hash_threads>(job, tally);
}

template <class Table>
KILN_FN void hash_find(const HashJob& job) {
  await_earlier_work();
  const Batch<typename Table::Word> batch{job};
  const i64 i = hash_item();
  if (i >= job.n) return;
  const auto found = Table(job.table).template search<false>(batch.key(i));
  batch.answer(i, found.present, found.seen.value);
}

template <class Table>
KILN_FN void hash_erase(const HashJob& job) {
  await_earlier_work();
  const i64 i = hash_item();
  HashTally tally{};
  if (i < job.n) {
    const Table table(job.table);
    const auto key = Batch<typename Table::Word>{job}.key(i);
    table.erase(key, table.start(key), tally);
  }
  record_block<tuning::hash_threads>(job, tally);
}

template <class Table>
KILN_FN void hash_extract(const HashJob& job) {
  using Entry = typename Table::Entry;
  await_earlier_work();
  const i64 i = hash_item();
  const Entry entry =
      i < job.n ? static_cast<const Entry*>(job.table.slots)[i] : Entry{Entry::empty, 0};
  const bool taken = entry.key < Entry::erased;
  const u32 takers = __ballot_sync(all_lanes, taken);
  u64 first = 0;
  if (lane_id() == 0 && takers) first = Atomics::add(job.tally, __popc(takers));
  first = from_lane(first, 0);
  if (taken)
    Batch<typename Table::Word>{job}.emit(first + __popc(takers & lanes_below()), i, entry);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
