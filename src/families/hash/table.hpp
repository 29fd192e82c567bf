// Open addressing over buckets, for one key at a time. Both back ends run this code; `Memory`
// supplies their loads and atomics.
//
// A launch does one kind of operation. While keys are inserted a slot only ever goes from free to
// taken, and every thread claims the first free slot of its key's sequence, so two threads with the
// same key meet at the same slot. A search ends at the first bucket that has an empty slot.
#pragma once

#include "families/hash/probing.hpp"
#include "kernels/operators.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Word is u32 if key and value both fit it, and a slot is then claimed whole; else u64. A free
/// slot has `empty` for its value too, unless a bounded insert holds it.
template <class Word>
struct alignas(2 * sizeof(Word)) Slot {
  Word key;
  Word value;

  static constexpr Word empty = ~Word(0);
  static constexpr Word erased = empty - 1;
};

/// Gives a wide slot its key and value at once. Where `Memory` has no atomic of that width, whoever
/// changes a slot holds a lock, and writes the key last.
template <class Memory>
struct WholeSlots : Memory {
  static KILN_FN bool replace_both(Slot<u64>* slot, Slot<u64> expected, Slot<u64> entry) {
    if constexpr (requires { Memory::replace_both(slot, expected, entry); }) {
      return Memory::replace_both(slot, expected, entry);
    } else {
      constexpr u32 count = 1024;
      static u32 locks[count];
      u32* lock = locks + u64(slot) / sizeof *slot % count;
      if (!Memory::replace(lock, 0U, 1U)) return false;
      Memory::fence();
      const bool is_as_expected =
          Memory::load(&slot->key) == expected.key && Memory::load(&slot->value) == expected.value;
      if (is_as_expected) Memory::store(&slot->value, entry.value);
      Memory::fence();
      if (is_as_expected) Memory::replace(&slot->key, expected.key, entry.key);
      Memory::fence();
      Memory::replace(lock, 1U, 0U);
      return is_as_expected;
    }
  }
};

/// What a look at one bucket, or at a key's whole sequence, has found.
template <class Word>
struct Search {
  Slot<Word>* slot;  ///< The key's own, or else the first free one.
  Slot<Word> seen;   ///< What that slot held.
  bool present;
  bool vacant;  ///< The key is absent and a slot is free. Only a look at a changing table tells.
  bool open;    ///< The last bucket visited has an empty slot.
};

/// How a try for the empty slots of a bucket has ended.
enum class Claim : u8 {
  won,
  present,
  full,       ///< Of other keys.
  undecided,  ///< It has met a marker or a held slot.
};

template <class T, class Memory, class Word>
KILN_FN void fold_into(Word* value, Word word, Merge how) {
  if constexpr (sizeof(T) <= sizeof(Word)) {
    const T term = bit_cast<T>(Bits<T>(word));
    if (how == Merge::sum) return Memory::template accumulate<T>(value, term);
    while (true) {
      const Word before = Memory::load(value);
      const T held = bit_cast<T>(Bits<T>(before));
      const Word after =
          bit_cast<Bits<T>>(how == Merge::min ? op::minimum(held, term) : op::maximum(held, term));
      if (after == before || Memory::replace(value, before, after)) return;
    }
  }
}

template <class Float, class Signed, class Memory, class Word>
KILN_FN void fold_number(Word* value, Word word, Merge how, Number number) {
  if (number.is_float) fold_into<Float, Memory>(value, word, how);
  else if (number.is_signed) fold_into<Signed, Memory>(value, word, how);
  else fold_into<Bits<Signed>, Memory>(value, word, how);
}

/// Gives a slot's value the sum, least or greatest of itself and `word`.
template <class Memory, class Word>
KILN_BULKY_FN void fold_into(Word* value, Word word, Merge how, Number number) {
  if (number.bytes == 4) fold_number<f32, i32, Memory>(value, word, how, number);
  else fold_number<f64, i64, Memory>(value, word, how, number);
}

/// A key of a batch that an insert found present: see repeats.hpp.
template <class Word>
struct Repeat {
  Word key;
  u32 best_rank;
  u32 balance;
};

template <class Memory, class Word>
KILN_FN void log_repeat(const HashJob& job, Word key) {
  const u32 place = Memory::add(&job.table.counts->repeats, 1U);
  if (place < job.repeats.room) static_cast<Repeat<Word>*>(job.repeats.log)[place] = {key, 0, 0};
}

/// What an insert does to a key that is present.
template <class Memory, class Word>
KILN_FN void merge(Slot<Word>* slot, Slot<Word> entry, const HashJob& job) {
  if (job.repeats.logs_present) log_repeat<Memory>(job, entry.key);
  else if (job.merge == Merge::assign) Memory::store(&slot->value, entry.value);
  else if (job.merge != Merge::keep)
    fold_into<Memory>(&slot->value, entry.value, job.merge, job.number);
}

/// What one thread's operations changed.
struct HashTally {
  u32 entries;
  u32 slots;  ///< Empty slots taken by inserts, or given back by erases.
  u32 rejected;
};

template <class WordType, class Probing, class HashType, int Size, class Memory>
class Prober {
 public:
  using Word = WordType;
  using Hash = HashType;
  using Entry = Slot<Word>;
  static constexpr int bucket_size = Size;
  /// Whether one atomic gives a slot both its key and its value.
  static constexpr bool claims_at_once =
      sizeof(Entry) == 8 || requires(Entry entry) { Memory::replace_both(&entry, entry, entry); };

  KILN_FN explicit Prober(const HashTable& table)
      : slots_(static_cast<Entry*>(table.slots)),
        counts_(table.counts),
        buckets_(table.buckets),
        salt_(table.salt) {}

  /// A place in a key's probe sequence.
  struct Cursor {
    Hashed hashed;
    u32 bucket;
    u32 visited;
    u32 waits = 0;  ///< For a slot that was held.
  };

  KILN_FN Cursor start(Word key) const {
    const Hashed hashed = Hash::of(key ^ salt_, buckets_);
    return {hashed, hashed.home, 1};
  }
  KILN_FN const Entry* address(const Cursor& at) const { return bucket_at(at.bucket); }
  KILN_FN bool is_last(const Cursor& at) const {
    return at.visited == buckets_ + Probing::extra_steps;
  }
  KILN_FN void advance(Cursor& at) const {
    at.bucket = Probing::next(at.bucket, at.hashed, at.visited++, buckets_);
  }

  /// Looks at one bucket. `Changing` says that other threads may be writing to the table.
  template <bool Changing>
  KILN_FN Search<Word> look(Word key, const Cursor& at) const {
    if (key < Entry::erased)
      return Memory::template look<Changing, Size>(bucket_at(at.bucket), key);
    Entry* own_slot = bucket_at(buckets_) + (key - Entry::erased);
    Search<Word> result = Memory::template look<Changing, 1>(own_slot, stored(key));
    result.open = true;
    return result;
  }

  template <bool Changing>
  KILN_FN Search<Word> search(Word key, Cursor at) const {
    for (Search<Word> earlier{};; advance(at)) {
      Search<Word> result = look<Changing>(key, at);
      if (Changing && earlier.vacant && !result.present)
        result = {earlier.slot, earlier.seen, false, true, result.open};
      if (result.present || result.open || is_last(at)) return result;
      earlier = result;
    }
  }

  template <bool Changing>
  KILN_FN Search<Word> search(Word key) const {
    return search<Changing>(key, start(key));
  }

  // Below, `from` may skip buckets that were seen full of other keys.

  /// Every retry follows a step or another thread's claim, so the slots bound the loop.
  KILN_FN void insert(Entry entry, Cursor from, const HashJob& job, HashTally& tally) const {
    while (!attempt(entry, from, job, job.limit, tally)) {
    }
  }

  /// False if another thread came first, or if the bucket is full of other keys; `from` is then
  /// where to go on. `limit` stands for the job's.
  KILN_FN bool attempt(Entry entry, Cursor& from, const HashJob& job, u64 limit,
                       HashTally& tally) const {
    return attempt_with(entry, from, limit, tally,
                        [&](Entry* slot) { merge<Memory>(slot, entry, job); });
  }

  /// `take(slot)` is what happens to a key that is present.
  template <class Take>
  KILN_FN bool attempt_with(Entry entry, Cursor& from, u64 limit, HashTally& tally,
                            Take take) const {
    if constexpr (Memory::template has_short_claim<Word>) {
      // A new key in a table without markers is the usual case, and has this short path.
      if (!limit && entry.key < Entry::erased && !is_last(from)) {
        Entry* slot = bucket_at(from.bucket);
        const Claim claim = Memory::template claim_empty<Size>(slot, entry);
        if (claim == Claim::present) return take(slot), true;
        if (claim == Claim::won) return ++tally.entries, ++tally.slots, true;
        if (claim == Claim::full) return advance(from), false;
      }
    }
    Search<Word> found = look<true>(entry.key, from);
    if (!found.present && !found.open && !is_last(from)) {
      if (!found.vacant) return advance(from), false;
      found = search<true>(entry.key, from);
    }
    // The size is one word for all threads, so they read it only where they have cause to.
    const bool is_full =
        limit && !found.present &&
        (tally.rejected > 0 || (is_held(found) && ++from.waits > tuning::hash_patience)) &&
        Memory::load(&counts_->size) >= limit;
    if (is_full) {
      Memory::fence();  // Each key that was counted is now in its slot, or holds it.
      found = search<true>(entry.key, from);
    }
    if (found.present) {
      take(found.slot);
      return true;
    }
    if (is_held(found)) return false;
    if (is_full || !found.vacant) {
      ++tally.rejected;
      return true;
    }
    entry.key = stored(entry.key);
    if (limit) return claim_within(limit, found, entry, tally);
    const bool won = claim(found.slot, found.seen, entry);
    tally.entries += won;
    tally.slots += won && found.seen.key == Entry::empty;
    return won;
  }

  KILN_FN void combine(Entry entry, Cursor from, const HashJob& job) const {
    const Search<Word> found = search<true>(entry.key, from);
    if (found.present) merge<Memory>(found.slot, entry, job);
  }

  /// No sequence has ever passed a bucket with an empty slot, so there no marker is needed.
  KILN_FN void erase(Word key, Cursor from, HashTally& tally) const {
    const Search<Word> found = search<true>(key, from);
    if (!found.present) return;
    const bool to_empty = found.open;
    if (Memory::replace(&found.slot->key, stored(key), to_empty ? Entry::empty : Entry::erased)) {
      Memory::store(&found.slot->value, Entry::empty);
      ++tally.entries;
      tally.slots += to_empty;
    }
  }

  /// A marker's own slot says which key it holds, so it stores 0.
  static KILN_FN Word stored(Word key) { return key >= Entry::erased ? 0 : key; }

 private:
  KILN_FN Entry* bucket_at(u32 bucket) const { return slots_ + u64(bucket) * Size; }

  static KILN_FN bool is_held(const Search<Word>& found) {
    return found.vacant && found.seen.value != Entry::empty;
  }

  static KILN_FN bool replace_whole(Entry* slot, Entry seen, Entry entry) {
    if constexpr (sizeof(Entry) == 8) {
      return Memory::replace(reinterpret_cast<u64*>(slot), bit_cast<u64>(seen),
                             bit_cast<u64>(entry));
    } else {
      return WholeSlots<Memory>::replace_both(slot, seen, entry);
    }
  }

  static KILN_FN bool claim(Entry* slot, Entry seen, Entry entry) {
    if constexpr (claims_at_once) return replace_whole(slot, seen, entry);
    if (!Memory::replace(&slot->key, seen.key, entry.key)) return false;
    Memory::store(&slot->value, entry.value);
    return true;
  }

  /// Holds the slot while it counts the key. Equal keys wait for that slot, so each key is counted
  /// once; and no search passes a free slot, so it can be given back.
  KILN_FN bool claim_within(u64 limit, const Search<Word>& found, Entry entry,
                            HashTally& tally) const {
    const Entry held{found.seen.key, 0};
    if (!replace_whole(found.slot, found.seen, held)) return false;
    const bool fits = Memory::draw(&counts_->size) < limit;
    if (!fits) Memory::add(&counts_->size, ~u64(0));
    if constexpr (sizeof(Entry) == 8) {
      Memory::store(reinterpret_cast<u64*>(found.slot), bit_cast<u64>(fits ? entry : found.seen));
    } else {
      while (!replace_whole(found.slot, held, fits ? entry : found.seen)) {
      }
    }
    tally.slots += fits && found.seen.key == Entry::empty;
    tally.rejected += !fits;
    return true;
  }

  Entry* slots_;
  HashCounts* counts_;
  u32 buckets_;
  u32 salt_;
};

/// A table as an operand of a fused row.
template <class Key, class Value, class Probing, class Hash, int Size, class Memory>
struct Lookup {
  using Word = Choose<sizeof(Key) == 4 && sizeof(Value) == 4, u32, u64>;
  HashTable table;

  KILN_FN bool contains(Key key) const { return search(key).present; }

  KILN_FN Value get(Key key, Value missing) const {
    const auto found = search(key);
    return found.present ? bit_cast<Value>(Bits<Value>(found.seen.value)) : missing;
  }

  KILN_FN auto search(Key key) const {
    return Prober<Word, Probing, Hash, Size, Memory>(table).template search<false>(Bits<Key>(key));
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
