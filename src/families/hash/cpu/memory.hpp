// The loads and atomics of a hash table in host memory.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "families/hash/table.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Bit k of each mask is about slot k of a bucket.
struct Marks {
  u32 matches;
  u32 empty;
  u32 erased;
};

/// Each key is read once and whole, so other threads may be claiming slots meanwhile.
template <int Count, class Word>
KILN_FN Marks marks_of(const Slot<Word>* first, Word key) {
#ifdef __SSE2__
  if constexpr (Count == 4 && sizeof(Word) == 4) {
    const auto* words = reinterpret_cast<const volatile __m128*>(first);
    const auto keys = __m128i(_mm_shuffle_ps(words[0], words[1], _MM_SHUFFLE(2, 0, 2, 0)));
    const auto equal = [&](Word word) {
      return u32(_mm_movemask_ps(__m128(_mm_cmpeq_epi32(keys, _mm_set1_epi32(i32(word))))));
    };
    return {equal(key), equal(first->empty), equal(first->erased)};
  }
#endif
#ifdef __AVX2__
  if constexpr (Count == 4 && sizeof(Word) == 8) {
    using Keys = long long __attribute__((vector_size(32)));
    using Signs = double __attribute__((vector_size(32)));
    const auto* words = reinterpret_cast<const volatile Keys*>(first);
    const Keys keys = __builtin_shufflevector(Keys(words[0]), Keys(words[1]), 0, 2, 4, 6);
    const auto equal = [&](Word word) {
      return u32(__builtin_ia32_movmskpd256(Signs(keys == static_cast<long long>(word))));
    };
    return {equal(key), equal(first->empty), equal(first->erased)};
  }
#endif
  Marks marks{};
  KILN_UNROLL
  for (int k = 0; k < Count; ++k) {
    const Word held = __atomic_load_n(&first[k].key, __ATOMIC_RELAXED);
    marks.matches |= u32(held == key) << k;
    marks.empty |= u32(held == first->empty) << k;
    marks.erased |= u32(held == first->erased) << k;
  }
  return marks;
}

/// A single thread needs no locked instruction, and those would drain its prefetches.
template <bool Threaded>
struct HostMemory {
  /// Whether a key is there cannot be predicted, so a find does not branch on it.
  template <bool Changing, int Count, class Word>
  static KILN_FN Search<Word> look(Slot<Word>* first, Word key) {
    const Marks marks = marks_of<Count>(first, key);
    const u32 wanted = marks.matches || !Changing ? marks.matches : marks.empty | marks.erased;
    const int k = __builtin_ctz(wanted | 1U << (Count - 1));
    const Word free = marks.empty >> k & 1 ? first->empty : first->erased;
    const Slot<Word> seen{marks.matches ? key : free,
                          __atomic_load_n(&first[k].value, __ATOMIC_RELAXED)};
    return {first + k, seen, marks.matches != 0, wanted != marks.matches, marks.empty != 0};
  }

  template <class Word>
  static constexpr bool has_short_claim = !Threaded;

  /// Takes the first empty slot of the bucket at `slot`. If the key is present, `slot` ends at it.
  template <int Count, class Word>
  static KILN_FN Claim claim_empty(Slot<Word>*& slot, Slot<Word> entry) {
    const Marks marks = marks_of<Count>(slot, entry.key);
    if (marks.matches != 0) return slot += __builtin_ctz(marks.matches), Claim::present;
    if (marks.erased != 0) return Claim::undecided;
    if (marks.empty == 0) return Claim::full;
    slot[__builtin_ctz(marks.empty)] = entry;
    return Claim::won;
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

  static KILN_FN bool replace_both(Slot<u64>* slot, Slot<u64> /*expected*/, Slot<u64> entry)
    requires(!Threaded)
  {
    *slot = entry;
    return true;
  }

  template <class Word>
  static KILN_FN Word add(Word* word, Word term) {
    return __atomic_fetch_add(word, term, __ATOMIC_ACQ_REL);
  }
  static KILN_FN u64 draw(u64* word) { return Threaded ? add(word, u64(1)) : (*word)++; }
  static KILN_FN void count(u32* word, u32 step) { add(word, step); }
  static KILN_FN void raise(u32* word, u32 least) {
    for (u32 held = load(word); held < least && !replace(word, held, least);) held = load(word);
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
};

using Atomics = HostMemory<true>;

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
