// Batch operations on a hash table. Knowing the whole batch, a thread asks for a key's bucket long
// before it needs it, so that many cache misses overlap.
#pragma once

#include "families/hash/cpu/memory.hpp"
#include "families/hash/repeats.hpp"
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

/// Items of a batch: those of a range whose home bucket lies in another.
struct Stretch {
  i64 next;
  i64 end;
  u32 first_home = 0;
  u32 homes = ~0U;
};

/// Adds the next items of a stretch to a group of `count` probes, and returns its new size.
template <class Table>
KILN_BULKY_FN int top_up(const HashJob job, Stretch& rest, Probe<Table>* probes, int count) {
  const Table table(job.table);
  const Batch<typename Table::Word> batch{job};
  const bool has_values = job.step == HashStep::insert || job.step == HashStep::combine;
  const Stretch stretch = rest;
  i64 i = stretch.next;
  for (; i < stretch.end && count < tuning::hash_group; ++i) {
    const auto entry = has_values ? batch.entry(i) : typename Table::Entry{batch.key(i), 0};
    probes[count] = {table.start(entry.key), entry, i};
    count += batch.holds(i) & (probes[count].at.bucket - stretch.first_home < stretch.homes);
  }
  rest.next = i;
  return count;
}

/// Calls `step(probe, tally)` for each item of a stretch, bucket after bucket, until it returns
/// true. Each round takes one step for a whole group, and asks for buckets some probes ahead.
template <class Table, class Step>
KILN_FN void probe_in_rounds(const HashJob& job, Stretch rest, Step step) {
  constexpr int ahead = tuning::hash_ahead;
  const Table table(job.table);
  Probe<Table> probes[tuning::hash_group];
  HashTally tally{};
  for (int count = 0; (count = top_up(job, rest, probes, count)) > 0;) {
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

/// Such a table has no misses to overlap.
template <class Table>
KILN_FN bool is_cached(const HashJob& job) {
  return job.table.buckets <=
         tuning::cpu_cached_table_bytes / (Table::bucket_size * sizeof(typename Table::Entry));
}

/// Calls f(index, start) for each item. The keys are hashed a block at a time, in vectors.
template <class Table, class F>
KILN_FN void each_hashed(const HashJob& job, Stretch stretch, F f) {
  const Table table(job.table);
  for (i64 first = stretch.next; first < stretch.end; first += tuning::cpu_block) {
    const int count = int(lesser(stretch.end - first, i64(tuning::cpu_block)));
    typename Table::Word keys[tuning::cpu_block];
    Hashed hashes[tuning::cpu_block];
    for (int k = 0; k < count; ++k) keys[k] = Batch<typename Table::Word>{job}.key(first + k);
    for (int k = 0; k < count; ++k) {
      const Hashed hashed = table.start(keys[k]).hashed;
      hashes[k].home = hashed.home;
      hashes[k].spare = hashed.spare;
    }
    for (int k = 0; k < count; ++k)
      f(first + k, typename Table::Cursor{hashes[k], hashes[k].home, 1});
  }
}

/// Each round looks at one bucket for every key of a group that is still undecided. No branch
/// depends on what it finds.
template <class Table>
KILN_FN void find_group(const HashJob& job, i64 first, int count) {
  using Word = typename Table::Word;
  constexpr int size = tuning::hash_group;
  const Table table(job.table);
  const Batch<Word> batch{job};
  const int ahead = is_cached<Table>(job) ? 0 : tuning::hash_ahead;
  Word keys[size], values[size];
  u32 homes[size], spares[size], buckets[size];
  u16 undecided[size];
  bool present[size];
  for (int k = 0; k < count; ++k) keys[k] = batch.key(first + k);
  for (int k = 0; k < count; ++k) {
    const Hashed hashed = table.start(keys[k]).hashed;
    buckets[k] = homes[k] = hashed.home;
    spares[k] = hashed.spare;
    undecided[k] = u16(k);
  }
  for (u32 visited = 1, left = count; left > 0; ++visited) {
    const auto ask_for = [&](u32 j) KILN_INLINE { prefetch(table.address({{}, buckets[j], 0})); };
    const u32 asking = ahead > 0 ? left : 0;
    for (u32 j = 0; j < lesser(asking, u32(ahead)); ++j) ask_for(j);
    u32 kept = 0;
    for (u32 j = 0; j < left; ++j) {
      if (j + ahead < asking) ask_for(j + ahead);
      const u16 k = undecided[j];
      const auto found = table.template look<false>(keys[k], {{}, buckets[j], visited});
      values[k] = found.seen.value;
      present[k] = found.present;
      undecided[kept] = k;
      buckets[kept] = buckets[j];
      kept += !(found.present | found.open);
    }
    left = table.is_last({{}, 0, visited}) ? 0 : kept;
    for (u32 j = 0; j < left; ++j) {
      typename Table::Cursor at{{homes[undecided[j]], spares[undecided[j]]}, buckets[j], visited};
      table.advance(at);
      buckets[j] = at.bucket;
      KILN_STAY_SCALAR;
    }
  }
  if (job.found) __builtin_memcpy(job.found + first, present, count);
  if (!job.values) return;
  for (int k = 0; k < count; ++k)
    batch.write(job.values, first + k, job.number.bytes,
                present[k] ? values[k] : Word(job.constant));
}

template <class Table>
KILN_BULKY_FN void find_stretch(const HashJob job, Stretch stretch) {
  for (i64 first = stretch.next; first < stretch.end; first += tuning::hash_group)
    find_group<Table>(job, first, int(lesser(stretch.end - first, i64(tuning::hash_group))));
}

/// The rounds pass the buckets that are full of other keys; the rest is done a key at a time.
/// Equal keys take the same steps, so they keep their order.
template <class Table>
KILN_BULKY_FN void change_stretch(const HashJob job, Stretch stretch) {
  const Table table(job.table);
  if (is_cached<Table>(job) && job.threads == 1 && job.step == HashStep::insert && !job.old_slots) {
    HashTally tally{};
    each_hashed<Table>(job, stretch, [&](i64 i, auto at) KILN_INLINE {
      table.insert(Batch<typename Table::Word>{job}.given(i), at, job, tally);
    });
    return record<Atomics>(job, tally.entries, tally.slots, tally.rejected);
  }
  probe_in_rounds<Table>(job, stretch,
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

/// Threads take slices from the front of the batch until the log shows a repeat. Gives their end.
template <class Table>
inline i64 insert_until_repeat(const HashJob& job) {
  u64 taken = 0;
  parallel_for(job.threads, job.threads, [&](i64 /*thread*/) {
    while (Atomics::load(&job.table.counts->repeats) == 0) {
      const i64 share = i64(Atomics::load(&taken)) / job.threads;
      const i64 size = lesser(
          greater(lesser(share, (job.n / job.threads - share) / 2), tuning::least_hash_slice),
          tuning::most_hash_slice);
      const i64 begin = i64(Atomics::add(&taken, u64(size)));
      if (begin >= job.n) return;
      change_stretch<Table>(job, {begin, lesser(begin + size, job.n)});
    }
  });
  return lesser(i64(taken), job.n);
}

template <class Table>
inline void settle_repeats(const HashJob& job) {
  using Work = Settling<Table, Atomics>;
  const Work work(job, job.table.counts->repeats);
  job.table.counts->repeats = 0;
  job.table.counts->blocks = 0;
  for (int phase = 0; phase < Work::phases; ++phase) {
    const u64 items = work.items(phase);
    parallel_for(job.threads, job.threads, [&](i64 s) {
      const auto end = u32(items * (s + 1) / job.threads);
      for (auto item = u32(items * s / job.threads); item < end; ++item) work.run(phase, item);
    });
  }
}

/// After the first repeat, each thread reads the rest of the batch in order and inserts the keys
/// of its own share of the buckets. That needs no log, but hashes each key on every thread.
template <class Table>
inline void insert_in_order(HashJob job) {
  HashJob front = job;
  front.n = insert_until_repeat<Table>(job);
  if (job.table.counts->repeats == 0) return;
  settle_repeats<Table>(front);
  job.repeats = {};
  parallel_for(job.threads, job.threads, [&](i64 s) {
    const auto first_home = [&](i64 k) { return u32(job.table.buckets * k / job.threads); };
    change_stretch<Table>(job, {front.n, job.n, first_home(s), first_home(s + 1) - first_home(s)});
  });
}

template <class Word, class Probing, class Hash, int Size>
inline void hash(const HashJob& job) {
  using Alone = Prober<Word, Probing, Hash, Size, HostMemory<false>>;
  using Shared = Prober<Word, Probing, Hash, Size, Atomics>;
  if (job.repeats.log) return insert_in_order<Shared>(job);
  parallel_for(job.threads, job.threads, [&](i64 s) {
    const i64 begin = job.n * s / job.threads;
    const i64 end = job.n * (s + 1) / job.threads;
    if (job.step == HashStep::extract) extract_stretch<Word>(job, begin, end);
    else if (job.step == HashStep::find) find_stretch<Alone>(job, {begin, end});
    else if (job.threads == 1) change_stretch<Alone>(job, {begin, end});
    else change_stretch<Shared>(job, {begin, end});
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
