// Batch operations on a hash table. Knowing the whole batch, a thread asks for a key's bucket long
// before it needs it, so that many cache misses overlap.
#pragma once

#include "families/hash/cpu/memory.hpp"
#include "kernels/cpu/block.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Word>
KILN_BULKY_FN void extract_stretch(const HashJob& job, i64 begin, i64 end) {
  const auto* slots = static_cast<const Slot<Word>*>(job.table.slots);
  u64 count = 0;
  for (i64 i = begin; i < end; ++i) count += slots[i].key < Slot<Word>::erased;
  i64 place = i64(Atomics::add(job.tally, count));
  for (i64 i = begin; i < end; ++i) {
    if (slots[i].key < Slot<Word>::erased) Batch<Word>{job}.emit(place++, i, slots[i]);
  }
}

/// A key on its way through the table.
template <class Table>
struct Probe {
  typename Table::Cursor at;
  typename Table::Entry entry;
  i64 index;
};

/// Adds the next items of a stretch to a group of `count` probes, and returns its new size.
template <class Table>
KILN_BULKY_FN int top_up(const HashJob job, i64& next, i64 end, Probe<Table>* probes, int count) {
  const Table table(job.table);
  const Batch<typename Table::Word> batch{job};
  const bool has_values = job.step == HashStep::insert || job.step == HashStep::combine;
  i64 i = next;
  for (; i < end && count < tuning::hash_group; ++i) {
    const auto entry = has_values ? batch.entry(i) : typename Table::Entry{batch.key(i), 0};
    probes[count] = {table.start(entry.key), entry, i};
    count += batch.holds(i);
  }
  next = i;
  return count;
}

/// Calls `step(probe, tally)` for each item of a stretch, bucket after bucket, until it returns
/// true. Each round takes one step for a whole group, and asks for buckets some probes ahead.
template <class Table, class Step>
KILN_FN void probe_in_rounds(const HashJob& job, i64 next, i64 end, Step step) {
  constexpr int ahead = tuning::hash_ahead;
  const Table table(job.table);
  Probe<Table> probes[tuning::hash_group];
  HashTally tally{};
  for (int count = 0; (count = top_up(job, next, end, probes, count)) > 0;) {
    for (int k = 0; k < lesser(count, ahead); ++k) prefetch(table.address(probes[k].at));
    int left = 0;
    for (int k = 0; k < count; ++k) {
      if (k + ahead < count) prefetch(table.address(probes[k + ahead].at));
      const bool done = step(probes[k], tally);
      probes[left] = probes[k];
      left += !done;
    }
    count = left;
    for (int k = 0; k < count; ++k) {
      table.advance(probes[k].at);
      KILN_STAY_SCALAR;
    }
    if ((tally.entries | tally.rejected) < 1U << 30) continue;  // A tally has 32 bits.
    record<Atomics>(job, tally.entries, tally.slots, tally.rejected);
    tally = {};
  }
  record<Atomics>(job, tally.entries, tally.slots, tally.rejected);
}

template <class Table>
KILN_BULKY_FN void find_stretch(const HashJob job, i64 begin, i64 end) {
  const Table table(job.table);
  probe_in_rounds<Table>(job, begin, end, [&](const Probe<Table>& probe, HashTally&) KILN_INLINE {
    const auto found = table.template look<false>(probe.entry.key, probe.at);
    Batch<typename Table::Word>{job}.answer(probe.index, found.present, found.seen.value);
    return bool(found.present | found.open | table.is_last(probe.at));
  });
}

/// The rounds pass the buckets that are full of other keys; the rest is done a key at a time.
template <class Table>
KILN_BULKY_FN void change_stretch(const HashJob job, i64 begin, i64 end) {
  const Table table(job.table);
  probe_in_rounds<Table>(job, begin, end,
                         [&](const Probe<Table>& probe, HashTally& tally) KILN_INLINE {
                           const auto found = table.template look<true>(probe.entry.key, probe.at);
                           if (!found.present && !found.vacant && !table.is_last(probe.at))
                             return false;
                           if (job.step == HashStep::insert)
                             table.insert(probe.entry, probe.at, job, tally);
                           else if (job.step == HashStep::erase)
                             table.erase(probe.entry.key, probe.at, tally);
                           else table.combine(probe.entry, probe.at, job);
                           return true;
                         });
}

template <class Word, class Probing, class Hash, int Size>
inline void hash(const HashJob& job) {
  using Alone = Prober<Word, Probing, Hash, Size, HostMemory<false>>;
  using Shared = Prober<Word, Probing, Hash, Size, Atomics>;
  parallel_for(job.threads, job.threads, [&](i64 s) {
    const i64 begin = job.n * s / job.threads;
    const i64 end = job.n * (s + 1) / job.threads;
    if (job.step == HashStep::extract) extract_stretch<Word>(job, begin, end);
    else if (job.step == HashStep::find) find_stretch<Alone>(job, begin, end);
    else if (job.threads == 1) change_stretch<Alone>(job, begin, end);
    else change_stretch<Shared>(job, begin, end);
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
