// Batch operations on a hash table: one thread for each key, or for several that it inserts.
#pragma once

#include "families/hash/cuda/settle.cuh"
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
  __shared__ HashTally warp_sums[Threads / 32];
  tally = {warp_sum(tally.entries), warp_sum(tally.slots), warp_sum(tally.rejected)};
  if (lane_id() == 0) warp_sums[warp_id()] = tally;
  __syncthreads();
  if (threadIdx.x != 0) return;
  HashTally total{};
  for (const HashTally part : warp_sums)
    total = {total.entries + part.entries, total.slots + part.slots,
             total.rejected + part.rejected};
  record<Atomics>(job, total.entries, total.slots, total.rejected);
}

/// Keeping to a limit costs each new key an atomic on one word. If any thread sees room for the
/// whole batch, no key can pass the limit, whatever the others see. All threads call.
template <class Table>
KILN_FN u64 limit_in_force(const HashJob& job) {
  if (!job.limit || !Table::claims_at_once) return job.limit;
  return __syncthreads_or(threadIdx.x == 0 &&
                          Atomics::load(&job.table.counts->size) + batch_size(job) > job.limit)
             ? job.limit
             : 0;
}

/// Every launch of an insert starts with this. False if it is to be skipped.
KILN_FN bool begin_insert(const HashJob& job) {
  await_earlier_work();
  return !job.skip || *job.skip == 0;
}

/// The batch is the caller's arrays, an older table, or the parts of `job.from`, one for each warp.
/// A lane goes on to its next key while others of its warp retry theirs.
template <class Table>
KILN_FN void hash_insert(const HashJob& job) {
  using Entry = typename Table::Entry;
  if (!begin_insert(job)) return;
  if (job.step == HashStep::settle) {
    if (job.repeats.progress->is_needed) help_settle<Table>(job);
    return;
  }
  const Batch<typename Table::Word> batch{job};
  const Table table(job.table);
  const auto* parts = static_cast<const Entry*>(job.from.entries);
  i64 i = hash_item();
  const i64 items = parts ? 32 * job.from.count : batch_size(job);
  i64 end = items;
  const u32 step = parts ? 32 : gridDim.x * tuning::hash_threads;
  if (parts && i < items) {
    const u32 part = u32(i / 32);
    i = part * job.from.room + lane_id();
    end = part * job.from.room + filled(job.from, part);
  }
  const u32 round = count_started(job);
  HashTally tally{};
  u32 done = 0;
  const auto entry_at = [&](i64 at) {
    return at >= end ? Entry{} : parts ? parts[at] : batch.entry(at);
  };
  Entry entry = entry_at(i);
  Entry next = entry_at(i + step);
  const u64 limit = limit_in_force<Table>(job);
  auto at = table.start(entry.key);
  while (i < end) {
    bool is_done = true;
    if (batch.holds(i)) {
      if (sizeof(entry) > 8 && job.step == HashStep::combine) table.combine(entry, at, job);
      else is_done = table.attempt(entry, at, job, limit, tally);
    }
    if (is_done) {
      ++done;
      i += step;
      entry = next;
      next = entry_at(i + step);
      at = table.start(entry.key);
    }
  }
  // A new key takes an empty slot or a marker's. A bounded insert counts only the former here.
  const bool has_met_present = done > greater(tally.entries, tally.slots) + tally.rejected;
  record_block<tuning::hash_threads>(job, tally);
  settle_repeats<Table>(job, round, has_met_present,
                        has_met_present || limit || !Table::claims_at_once);
}

/// Looks at each lane's bucket. Neighbouring lanes read one bucket together, 16 bytes each, which
/// makes one request of the memory. All lanes call.
template <class Entry, int Size, class Word>
KILN_FN Search<Word> look_together(const Entry* slots, u32 own_bucket, Word own_key) {
  constexpr int each = 16 / sizeof(Entry);
  constexpr int lanes = Size / each;
  const int member = lane_id() % lanes;
  const int first = lane_id() - member;
  Bucket<Word, each> pieces[lanes];
  KILN_UNROLL
  for (int k = 0; k < lanes; ++k)
    pieces[k] = Atomics::read<false, Word, each>(
        slots + u64(from_lane(own_bucket, first + k)) * Size + member * each);
  Search<Word> result{};
  KILN_UNROLL
  for (int k = 0; k < lanes; ++k) {
    const Word key = from_lane(own_key, first + k);
    const Entry one = pieces[k].slots[0];
    const Entry other = pieces[k].slots[each - 1];
    const auto of_team = [&](bool vote) {
      return __ballot_sync(all_lanes, vote) >> first & ((1U << lanes) - 1);
    };
    const u32 matches = of_team(one.key == key || other.key == key);
    const u32 empty = of_team(one.key == Entry::empty || other.key == Entry::empty);
    const Word value =
        from_lane(one.key == key ? Word(one.value) : Word(other.value), first + __ffs(matches) - 1);
    if (member == k) result = {nullptr, {key, value}, matches != 0, false, empty != 0};
  }
  return result;
}

template <class Table>
KILN_FN auto find_one(const HashJob& job, typename Table::Word key) {
  using Entry = typename Table::Entry;
  const Table table(job.table);
  auto at = table.start(key);
  if constexpr (sizeof(Entry) * Table::bucket_size >= 64) {
    // Lanes that ask for one bucket already share their requests.
    if (job.n >= tuning::least_finds_together &&
        __popc(__ballot_sync(all_lanes, at.bucket == from_lane(at.bucket, 0))) < 16) {
      const auto found = look_together<Entry, Table::bucket_size>(
          static_cast<const Entry*>(job.table.slots), at.bucket, key);
      if (key < Entry::erased && (found.present || found.open || table.is_last(at))) return found;
      table.advance(at);
    }
  }
  return table.template search<false>(key, at);
}

/// A thread asks for its next key before it searches for one.
template <class Table>
KILN_FN void hash_find(const HashJob& job) {
  await_earlier_work();
  const Batch<typename Table::Word> batch{job};
  const i64 step = i64(gridDim.x) * tuning::hash_threads;
  const i64 n = batch_size(job);
  auto next = batch.key(lesser(hash_item(), job.n - 1));
  _Pragma("unroll 1")
  for (i64 i = hash_item(); i - lane_id() < n; i += step) {
    const auto key = next;
    if (i + step < n) next = batch.key(i + step);
    const auto found = find_one<Table>(job, key);
    if (i < n) batch.answer(i, found.present, found.seen.value);
    __syncwarp();
  }
}

template <class Table>
KILN_FN void hash_erase(const HashJob& job) {
  await_earlier_work();
  const i64 i = hash_item();
  HashTally tally{};
  if (i < batch_size(job)) {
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
