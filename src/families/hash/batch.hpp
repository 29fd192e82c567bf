// The keys and values that one launch brings to a table, and what it leaves in the table's counts.
#pragma once

#include "families/hash/table.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The job's keys, as far as a length from the device leaves them.
KILN_FN i64 batch_size(const HashJob& job) {
  return greater(shortened(job.offset + job.n, job.length) - job.offset, i64(0));
}

/// The arrays of a batch, whose elements may be narrower than the table's words.
template <class Word>
struct Batch {
  const HashJob& job;

  KILN_FN Word key(i64 i) const { return read(job.keys, i, job.key_bytes); }

  KILN_FN Slot<Word> given(i64 i) const {
    return {key(i), job.values ? read(job.values, i, job.number.bytes) : Word(job.constant)};
  }

  KILN_FN Slot<Word> entry(i64 i) const {
    if (!job.old_slots) return given(i);
    const Slot<Word> slot = static_cast<const Slot<Word>*>(job.old_slots)[i];
    return {true_key(i, slot), slot.value};
  }

  /// False for the free slots of a table that is being rehashed.
  KILN_FN bool holds(i64 i) const {
    return !job.old_slots ||
           static_cast<const Slot<Word>*>(job.old_slots)[i].key < Slot<Word>::erased;
  }

  /// The key in slot i of a whole table, whose last two slots belong to the marker keys.
  KILN_FN Word true_key(i64 i, Slot<Word> slot) const {
    return i < job.n - 2 ? slot.key : Word(Slot<Word>::erased + (i - (job.n - 2)));
  }

  KILN_FN void answer(i64 i, bool present, Word value) const {
    if (job.values) write(job.values, i, job.number.bytes, present ? value : Word(job.constant));
    if (job.found) job.found[i] = present;
  }

  KILN_FN void emit(i64 place, i64 i, Slot<Word> entry) const {
    write(job.keys, place, job.key_bytes, true_key(i, entry));
    write(job.values, place, job.number.bytes, entry.value);
  }

  static KILN_FN Word read(const void* array, i64 i, int bytes) {
    if (sizeof(Word) == 4 || bytes == 4) return static_cast<const u32*>(array)[i];
    return static_cast<const Word*>(array)[i];
  }

  static KILN_FN void write(void* array, i64 i, int bytes, Word word) {
    if (sizeof(Word) == 4 || bytes == 4) static_cast<u32*>(array)[i] = u32(word);
    else static_cast<Word*>(array)[i] = word;
  }
};

/// Applies a launch's summed tallies to the table's counts.
template <class Memory>
KILN_FN void record(const HashJob& job, u64 entries, u64 slots, u64 rejected) {
  const u64 sign = job.step == HashStep::erase ? ~u64(0) : 1;
  if (entries) Memory::add(&job.table.counts->size, sign * entries);
  if (slots) Memory::add(&job.table.counts->used, sign * slots);
  if (rejected && job.tally) Memory::add(job.tally, rejected);
  if (rejected && job.fault) *static_cast<volatile u32*>(job.fault) = 1;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
