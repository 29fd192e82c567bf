// Takes one group's partial result to its hash table, and counts distinct keys. Both back ends run
// this code.
#pragma once

#include "families/hash/batch.hpp"
#include "families/scatter/layout.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Key, class A>
using GroupWord = Choose<sizeof(Key) == 4 && sizeof(typename A::Value) == 4, u32, u64>;
/// Other threads combine with a slot as soon as it has its key, so it must get key and value at
/// once.
template <class Memory, class Key, class A>
using GroupProber = Prober<GroupWord<Key, A>, Double, Murmur, 4, WholeSlots<Memory>>;

/// `fold(address, value)` combines with a value that is there.
template <class Memory, class Key, class A, class Fold>
KILN_FN void enter_group(const Groups<Key, A>& groups, Key key, typename A::Value value,
                         HashTally& tally, Fold fold) {
  using Value = typename A::Value;
  using Word = GroupWord<Key, A>;
  const GroupProber<Memory, Key, A> table(groups.table);
  const Slot<Word> entry{Bits<Key>(key), bit_cast<Bits<Value>>(value)};
  auto start = table.start(entry.key);
  const auto merge = [&](Slot<Word>* slot) { fold(reinterpret_cast<Value*>(&slot->value), value); };
  while (!table.attempt_with(entry, start, groups.limit, tally, merge)) {
  }
  tally.rejected = tally.rejected != 0;
}

template <class Memory, class Key, class A>
KILN_FN void record_groups(const Groups<Key, A>& groups, HashTally tally) {
  HashJob job{};
  job.table = groups.table;
  job.fault = groups.fault;
  record<Memory>(job, tally.entries, tally.slots, tally.rejected);
}

/// A key's part in a HyperLogLog sketch (Flajolet, Fusy, Gandouet and Meunier 2007): each register
/// keeps the most leading zeros, plus one, among the hashes that fall to it.
struct SketchMark {
  u32 at;
  u32 rank;

  KILN_FN SketchMark(u64 key, u32 salt) {
    const Hashed hashed = Murmur::of(key ^ salt, sketch_size);
    at = hashed.home;
    rank = op::leading_zeros(hashed.spare) + 1;
  }
};

/// A hash of 2^`shift` values that costs one multiplication.
template <class Key>
KILN_FN u32 quick_hash(Key key, int shift) {
  if constexpr (sizeof(Key) == 4) return u32(key) * 0x9e3779b1U >> (32 - shift);
  else return u32(u64(key) * 0x9e3779b97f4a7c15UL >> 32) >> (32 - shift);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
