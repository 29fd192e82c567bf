// The loads and atomics of a hash table in host memory.
#pragma once

#include "common/hash_table.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A single thread needs no locked instruction, and those would drain its prefetches.
template <bool Threaded>
struct HostMemory {
  template <bool Changing, class Word, int Count>
  static KILN_FN Bucket<Word, Count> read(const Slot<Word>* first) {
    Bucket<Word, Count> bucket;
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) {
      if constexpr (Changing && Threaded)
        bucket.slots[k] = {load(&first[k].key), load(&first[k].value)};
      else bucket.slots[k] = first[k];
    }
    return bucket;
  }

  template <class Word>
  static KILN_FN Word load(const Word* word) {
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
  }

  template <class Word>
  static KILN_FN void store(Word* word, Word value) {
    __atomic_store_n(word, value, __ATOMIC_RELAXED);
  }

  template <class Word>
  static KILN_FN bool replace(Word* word, Word expected, Word value) {
    if constexpr (Threaded) {
      return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQ_REL,
                                         __ATOMIC_ACQUIRE);
    } else {
      __builtin_memcpy(word, &value, sizeof value);
      return true;
    }
  }

  static KILN_FN u64 add(u64* word, u64 term) {
    return __atomic_fetch_add(word, term, __ATOMIC_ACQ_REL);
  }

  template <class T, class Word>
  static KILN_FN void accumulate(Word* word, T term) {
    while (true) {
      const Word before = load(word);
      const T sum = op::add(bit_cast<T>(Bits<T>(before)), term);
      if (replace(word, before, Word(bit_cast<Bits<T>>(sum)))) return;
    }
  }

  static KILN_FN void fence() {}  // `add` and `load` already release and acquire.
  static KILN_FN int lowest_bit(u32 bits) { return __builtin_ctz(bits); }
};

using Atomics = HostMemory<true>;

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
