// Batch operations on a hash table: one thread for each key.
//
// A large insert first sorts its batch into ranges of home buckets. Blocks start in order, so those
// that run together then write to one range of the table, which stays in L2.
#pragma once

#include "cuda/block.cuh"
#include "cuda/hash_memory.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

KILN_FN i64 hash_item() { return i64(blockIdx.x) * tuning::hash_threads + threadIdx.x; }

/// All threads call.
KILN_FN void record_block(const HashJob& job, HashTally tally) {
  __shared__ u64 warp_sums[tuning::hash_threads / 32];
  constexpr int bits = 21;  // Enough for the keys of one block.
  const u64 sum =
      warp_reduce<Sum>(tally.entries | u64(tally.slots) << bits | u64(tally.rejected) << 2 * bits);
  if (lane_id() == 0) warp_sums[warp_id()] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  u64 total = 0;
  for (const u64 part : warp_sums) total += part;
  record<Atomics>(job, total % (1 << bits), (total >> bits) % (1 << bits), total >> 2 * bits);
}

/// Inserts items [first, end). All threads call.
template <class Table>
KILN_FN void insert_block(const HashJob& job, i64 first, i64 end) {
  const Batch<typename Table::Word> batch{job};
  const Table table(job.table);
  HashTally tally{};
  for (i64 i = first + threadIdx.x; i < end; i += tuning::hash_threads) {
    if (!batch.holds(i)) continue;
    const auto entry = batch.entry(i);
    if (sizeof(entry) > 8 && job.step == HashStep::combine) table.combine(entry, job);
    else table.insert(entry, table.start(entry.key), job, tally);
  }
  record_block(job, tally);
}

/// In a partitioned batch each part has its own blocks, and those after them share the spill.
template <class Table>
KILN_FN void hash_insert(const HashJob& job) {
  constexpr i64 entry_bytes = sizeof(typename Table::Entry);
  await_earlier_work();
  if (!job.cursors) {
    const i64 first = i64(blockIdx.x) * tuning::hash_threads;
    return insert_block<Table>(job, first, lesser(job.n, first + tuning::hash_threads));
  }
  constexpr i64 size = tuning::hash_threads * tuning::hash_items;
  const u32 per_part = u32(job.part_size) / u32(size);
  const u32 part = lesser(blockIdx.x / per_part, u32(tuning::hash_parts));
  const i64 table_bytes = job.table.buckets * Table::bucket_size * entry_bytes;
  const i64 share = i64(f32(table_bytes) / f32(per_part * tuning::hash_parts));
  const i64 ahead = (blockIdx.x + per_part) * share;  // This block's share of the next part.
  prefetch_range<tuning::hash_threads>(job.table.slots, ahead, lesser(ahead + share, table_bytes));

  const i64 filled = part * job.part_size + job.cursors[part];
  const i64 end = part < tuning::hash_parts ? lesser(filled, (blockIdx.x + 1) * size) : filled;
  for (i64 first = blockIdx.x * size; first < end; first += tuning::hash_spill_blocks * size) {
    prefetch_range<tuning::hash_threads>(job.pairs, (first + tuning::hash_threads) * entry_bytes,
                                         lesser(end, first + size) * entry_bytes);
    insert_block<Table>(job, first, lesser(end, first + size));
    if (part == tuning::hash_parts) __syncthreads();
  }
}

template <class Table>
KILN_FN void hash_find(const HashJob& job) {
  await_earlier_work();
  const Batch<typename Table::Word> batch{job};
  const i64 i = hash_item();
  if (i >= job.n) return;
  const auto found = Table(job.table).template search<false>(batch.key(i));
  batch.answer(i, found.match != nullptr, found.seen.value);
}

template <class Table>
KILN_FN void hash_erase(const HashJob& job) {
  await_earlier_work();
  const i64 i = hash_item();
  HashTally tally{};
  if (i < job.n) Table(job.table).erase(Batch<typename Table::Word>{job}.key(i), tally);
  record_block(job, tally);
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

/// Moves `keys` and `values` into the parts of `pairs`. What a full part cannot take goes to the
/// spill that follows the parts.
template <class Table>
KILN_FN void hash_partition(const HashJob& job) {
  using Entry = typename Table::Entry;
  constexpr int parts = tuning::hash_parts;
  constexpr int threads = tuning::partition_threads;
  constexpr int size = tuning::partition_bytes / sizeof(Entry);
  constexpr int items = size / threads;
  static_assert(parts == 256, "a part's number is a byte");
  __shared__ Entry ordered[size];
  __shared__ u8 part_at[size];
  __shared__ u32 starts[parts], fitting[parts];
  __shared__ i64 shifts[parts], spill_shifts[parts];
  if (threadIdx.x < parts) starts[threadIdx.x] = 0;
  __syncthreads();
  await_earlier_work();

  HashJob arrays = job;
  arrays.pairs = nullptr;
  const i64 first = i64(blockIdx.x) * size;
  const int valid = int(lesser(job.n - first, i64(size)));
  const u32 buckets = u32(job.table.buckets);
  const u32 per_bucket = u32((u64(parts) << 32) / (u64(buckets) + parts));
  Entry entries[items];
  u32 ranks[items];  // The part in the low byte, the rank within it above.
  KILN_UNROLL
  for (int k = 0; k < items; ++k) {
    const int i = k * threads + threadIdx.x;
    entries[k] = i < valid ? Batch<typename Table::Word>{arrays}.entry(first + i) : Entry{};
  }
  KILN_UNROLL
  for (int k = 0; k < items; ++k) {
    const u32 part = scale(Table::Hash::of(entries[k].key, buckets).home, per_bucket);
    if (k * threads + threadIdx.x < valid) ranks[k] = atomicAdd(&starts[part], 1) << 8 | part;
  }
  __syncthreads();

  const int part = threadIdx.x;
  const u32 count = part < parts ? starts[part] : 0;
  const i64 filled = count ? Atomics::add(job.cursors + part, count) : 0;
  const u32 start = exclusive_sum_of_256(count);
  if (part < parts) {
    const u32 fits = u32(lesser(greater(job.part_size - filled, i64(0)), i64(count)));
    const i64 spilled = fits < count ? Atomics::add(job.cursors + parts, count - fits) : 0;
    starts[part] = start;
    fitting[part] = start + fits;
    shifts[part] = part * job.part_size + filled - start;
    spill_shifts[part] = parts * job.part_size + spilled - (start + fits);
  }
  __syncthreads();

  KILN_UNROLL
  for (int k = 0; k < items; ++k) {
    if (k * threads + threadIdx.x >= valid) break;
    const u32 place = starts[u8(ranks[k])] + (ranks[k] >> 8);
    ordered[place] = entries[k];
    part_at[place] = u8(ranks[k]);
  }
  __syncthreads();
  for (u32 place = threadIdx.x; place < valid; place += threads) {
    const int p = part_at[place];
    static_cast<Entry*>(job.pairs)[(place < fitting[p] ? shifts[p] : spill_shifts[p]) + place] =
        ordered[place];
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
