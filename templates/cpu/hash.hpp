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

template <class Table>
inline void hash_stretch(const HashJob job, i64 begin, i64 end) {
  const Table table(job.table);
  const Batch<typename Table::Word> batch{job};
  const auto each_item = [&](auto f) {
    for (i64 first = begin; first < end; first += i64(1) << 30) {  // A tally has 32 bits.
      HashTally tally{};
      for (i64 i = first; i < lesser(end, first + (i64(1) << 30)); ++i) {
        const i64 ahead = lesser(i + tuning::hash_prefetch, end - 1);
        __builtin_prefetch(table.home(job.pairs ? batch.entry(ahead).key : batch.key(ahead)));
        f(i, tally);
      }
      record<Atomics>(job, tally.entries, tally.slots, tally.rejected);
    }
  };
  switch (job.step) {
    case HashStep::insert:
      return each_item([&](i64 i, HashTally& tally) {
        if (batch.holds(i)) table.insert(batch.entry(i), job, tally);
      });
    case HashStep::combine: return each_item([&](i64 i, HashTally&) { table.combine(batch.entry(i), job); });
    case HashStep::find:
      return each_item([&](i64 i, HashTally&) {
        const auto found = table.template search<false>(batch.key(i));
        batch.answer(i, found.match != nullptr, found.seen.value);
      });
    case HashStep::erase: return each_item([&](i64 i, HashTally& tally) { table.erase(batch.key(i), tally); });
    case HashStep::extract: return extract_stretch<Table>(job, begin, end);
    case HashStep::partition: return;  // Only the GPU partitions.
  }
}

template <class Word, class Probing, class Hash, int Size>
inline void hash(const HashJob& job) {
  if (job.threads <= 1) return hash_stretch<Prober<Word, Probing, Hash, Size, HostMemory<false>>>(job, 0, job.n);
  parallel_for(job.threads, job.threads, [&](i64 s) {
    hash_stretch<Prober<Word, Probing, Hash, Size, Atomics>>(job, job.n * s / job.threads, job.n * (s + 1) / job.threads);
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
