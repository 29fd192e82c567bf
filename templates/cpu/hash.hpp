// Batch operations on a hash table. Knowing the whole batch, a thread asks for a key's bucket long
// before it needs it, so that many cache misses overlap.
#pragma once

#include "cpu/block.hpp"
#include "cpu/hash_memory.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Table>
inline void extract_stretch(const HashJob& job, i64 begin, i64 end) {
  using Entry = typename Table::Entry;
  const auto* slots = static_cast<const Entry*>(job.table.slots);
  u64 count = 0;
  for (i64 i = begin; i < end; ++i) count += slots[i].key < Entry::erased;
  i64 place = i64(Atomics::add(job.tally, count));
  for (i64 i = begin; i < end; ++i) {
    if (slots[i].key < Entry::erased) Batch<typename Table::Word>{job}.emit(place++, i, slots[i]);
  }
}

/// Calls `probe(item)` on each item of a stretch, bucket after bucket, until it returns true. Items
/// go in groups: each round probes all that are left once, and asks for the buckets of the next
/// round.
template <class Table, class Probe>
KILN_FN void probe_in_rounds(const Table& table, const HashJob& job, i64 begin, i64 end,
                             Probe probe) {
  struct Item {
    i64 index;
    typename Table::Entry entry;
    typename Table::Cursor at;
  };
  const Batch<typename Table::Word> batch{job};
  const bool has_values = job.step == HashStep::insert || job.step == HashStep::combine;
  Item items[tuning::hash_group];
  HashTally tally{};
  for (int count = 0; begin < end || count > 0;) {
    for (; begin < end && count < tuning::hash_group; ++begin) {
      const auto entry =
          has_values ? batch.entry(begin) : typename Table::Entry{batch.key(begin), 0};
      items[count] = {begin, entry, table.start(entry.key)};
      __builtin_prefetch(table.address(items[count].at), 0, 2);
      count += batch.holds(begin);
    }
    int left = 0;
    for (int k = 0; k < count; ++k) {
      Item item = items[k];
      const bool done = probe(item, tally);
      const auto* seen = table.address(item.at);
      table.advance(item.at);
      __builtin_prefetch(done ? seen : table.address(item.at), 0, 2);
      items[left] = item;
      left += !done;
    }
    count = left;
    if ((count > 0 || begin < end) && (tally.entries | tally.rejected) < 1U << 30)
      continue;  // It has 32 bits.
    record<Atomics>(job, tally.entries, tally.slots, tally.rejected);
    tally = {};
  }
}

template <class Table>
inline void hash_stretch(const HashJob job, i64 begin, i64 end) {
  const Table table(job.table);
  const auto finish_each = [&](auto f) {
    probe_in_rounds(table, job, begin, end, [&](const auto& item, HashTally& tally) {
      typename Table::Search found{};
      table.template visit<true>(item.entry.key, item.at, found);
      if (!found.match && !found.vacancy && !table.is_last(item.at)) return false;
      f(item, tally);
      return true;
    });
  };
  switch (job.step) {
    case HashStep::insert:
      return finish_each([&](const auto& item, HashTally& tally) {
        table.insert(item.entry, item.at, job, tally);
      });
    case HashStep::combine:
      return finish_each([&](const auto& item, HashTally&) { table.combine(item.entry, job); });
    case HashStep::erase:
      return finish_each(
          [&](const auto& item, HashTally& tally) { table.erase(item.entry.key, tally); });
    case HashStep::find:
      return probe_in_rounds(table, job, begin, end, [&](const auto& item, HashTally&) {
        typename Table::Search found{};
        table.template visit<false>(item.entry.key, item.at, found);
        Batch<typename Table::Word>{job}.answer(item.index, found.match != nullptr,
                                                found.seen.value);
        return bool((found.match != nullptr) | found.open | table.is_last(item.at));
      });
    case HashStep::extract: return extract_stretch<Table>(job, begin, end);
    case HashStep::partition: return;  // Only the GPU partitions.
  }
}

template <class Word, class Probing, class Hash, int Size>
inline void hash(const HashJob& job) {
  if (job.threads <= 1)
    return hash_stretch<Prober<Word, Probing, Hash, Size, HostMemory<false>>>(job, 0, job.n);
  parallel_for(job.threads, job.threads, [&](i64 s) {
    hash_stretch<Prober<Word, Probing, Hash, Size, Atomics>>(job, job.n * s / job.threads,
                                                             job.n * (s + 1) / job.threads);
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
