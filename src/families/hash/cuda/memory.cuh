// The loads and atomics of a hash table in GPU memory.
#pragma once

#include "families/hash/table.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Word, int Size>
struct Bucket {
  Slot<Word> slots[Size];
};

/// Each key has its own order of a bucket's slots, so that keys which come at once seldom try for
/// the same one. Slot k is number k + this in it, modulo the bucket's size.
KILN_FN u32 turn_of(u64 key) { return u32(key ^ key >> 32) * 0x9e3779b1U >> 24; }

/// Goes through some slots of a bucket in that order.
template <int Count>
class KeyOrder {
 public:
  /// `slots` has a bit for each.
  KILN_FN KeyOrder(u64 key, u32 slots)
      : start_(-turn_of(key) % Count),
        left_((slots | slots << Count) >> start_ & ((1U << Count) - 1)) {}

  KILN_FN bool is_done() const { return left_ == 0; }
  KILN_FN u32 slot() const { return (start_ + __ffs(left_) - 1) % Count; }
  KILN_FN void advance() { left_ &= left_ - 1; }

 private:
  u32 start_;
  u32 left_;
};

struct Atomics {
  template <class Word>
  using Native = Choose<sizeof(Word) == 8, unsigned long long, u32>;

  /// Selects among the slots by comparisons, since indexing would put the bucket in local memory.
  template <bool Changing, int Count, class Word>
  static KILN_FN Search<Word> look(Slot<Word>* first, Word key) {
    const Bucket<Word, Count> bucket = read<Changing, Word, Count>(first);
    const u32 turn = turn_of(key);
    Search<Word> result{first, {}, false, false, false};
    u32 best = Count;
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) {
      const Slot<Word> slot = bucket.slots[k];
      const u32 order = (k + turn) % Count;
      const bool is_better = Changing && slot.key >= slot.erased && order < best;
      if (slot.key == key || is_better) {
        result.slot = first + k;
        result.seen = slot;
        best = slot.key == key ? 0 : order;
      }
      result.present |= slot.key == key;
      result.open |= slot.key == slot.empty;
    }
    result.vacant = Changing && best < Count && !result.present;
    return result;
  }

  /// Tries the empty slots of the bucket at `slot`, in the key's order. A claim that fails shows
  /// who came first, so the bucket is read only once. If the key is present, `slot` ends at it.
  template <int Count, class Word>
  static KILN_FN Claim claim_empty(Slot<Word>*& slot, Slot<Word> entry) {
    constexpr Slot<Word> empty{Slot<Word>::empty, Slot<Word>::empty};
    Slot<Word>* const first = slot;
    const Bucket<Word, Count> bucket = read<true, Word, Count>(first);
    u32 matches = 0;
    u32 vacant = 0;
    bool has_marker = false;
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) {
      matches |= u32(bucket.slots[k].key == entry.key) << k;
      vacant |= u32(bucket.slots[k].key == empty.key) << k;
      has_marker |= bucket.slots[k].key == entry.erased;
    }
    if (matches != 0) return slot += __ffs(matches) - 1, Claim::present;
    if (has_marker) return Claim::undecided;
    _Pragma("unroll 1")
    for (KeyOrder<Count> order(entry.key, vacant); !order.is_done(); order.advance()) {
      slot = first + order.slot();
      const Slot<Word> held = exchange_if(slot, empty, entry);
      if (held.key == entry.key) return Claim::present;
      if (held.key == empty.key) return held.value == empty.value ? Claim::won : Claim::undecided;
    }
    return Claim::full;
  }

  /// A changing table is read from L2: a stale line in L1 would make a failed claim fail forever.
  template <bool Changing, class Word, int Count>
  static KILN_FN Bucket<Word, Count> read(const Slot<Word>* first) {
    constexpr int bytes = sizeof(Slot<Word>) * Count;
    struct {
      u64 words[bytes / 8];
    } raw;
    const u64* from = reinterpret_cast<const u64*>(first);
    if constexpr (bytes == 8) {
      raw.words[0] = Changing ? load(from) : *from;
    } else {
      KILN_UNROLL
      for (int k = 0; k < bytes / 8; k += 2)
        read_pair<Changing>(from + k, raw.words[k], raw.words[k + 1]);
    }
    return bit_cast<Bucket<Word, Count>>(raw);
  }

  template <bool Changing>
  static KILN_FN void read_pair(const u64* from, u64& a, u64& b) {
    if constexpr (Changing) {
      asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                   : "=l"(a), "=l"(b)
                   : "l"(from)
                   : "memory");
    } else {
      const ulonglong2 pair = *reinterpret_cast<const ulonglong2*>(from);
      a = pair.x;
      b = pair.y;
    }
  }

  template <class Word>
  static KILN_FN Word load(const Word* word) {
    return *static_cast<const volatile Word*>(word);
  }

  template <class Word>
  static KILN_FN void store(Word* word, Word value) {
    *static_cast<volatile Word*>(word) = value;
  }

  template <class Word>
  static KILN_FN bool replace(Word* word, Word expected, Word value) {
    return atomicCAS(reinterpret_cast<Native<Word>*>(word), expected, value) == expected;
  }

  /// Gives what the slot held.
  static KILN_FN Slot<u32> exchange_if(Slot<u32>* slot, Slot<u32> expected, Slot<u32> entry) {
    return bit_cast<Slot<u32>>(atomicCAS(reinterpret_cast<Native<u64>*>(slot),
                                         bit_cast<u64>(expected), bit_cast<u64>(entry)));
  }

#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1203
  /// It saves the store of the value: 76 us against 90 for a million 64-bit pairs.
  static KILN_FN Slot<u64> exchange_if(Slot<u64>* slot, Slot<u64> expected, Slot<u64> entry) {
    Slot<u64> held;
    asm volatile(
        "{ .reg .b128 expected, entry, held;\n"
        "  mov.b128 expected, {%3, %4};\n"
        "  mov.b128 entry, {%5, %6};\n"
        "  atom.relaxed.gpu.global.cas.b128 held, [%2], expected, entry;\n"
        "  mov.b128 {%0, %1}, held; }"
        : "=l"(held.key), "=l"(held.value)
        : "l"(slot), "l"(expected.key), "l"(expected.value), "l"(entry.key), "l"(entry.value)
        : "memory");
    return held;
  }
  static KILN_FN bool replace_both(Slot<u64>* slot, Slot<u64> expected, Slot<u64> entry) {
    const Slot<u64> held = exchange_if(slot, expected, entry);
    return held.key == expected.key && held.value == expected.value;
  }
  template <class Word>
  static constexpr bool has_short_claim = true;
#else
  template <class Word>
  static constexpr bool has_short_claim = sizeof(Word) == 4;
#endif

  static KILN_FN u64 add(u64* word, u64 term) {
    return atomicAdd(reinterpret_cast<Native<u64>*>(word), term);
  }

  static KILN_FN u32 add(u32* word, u32 term) { return atomicAdd(word, term); }
  static KILN_FN void raise(u32* word, u32 least) { atomicMax(word, least); }

  /// Adds 1, and gives the value before. The lanes that come together all name one word.
  static KILN_FN u64 draw(u64* word) {
    const u32 together = __activemask();
    const int earlier = __popc(together & ((1U << threadIdx.x % 32) - 1));
    const u64 first = earlier == 0 ? add(word, u64(__popc(together))) : 0;
    return __shfl_sync(together, first, __ffs(together) - 1) + earlier;
  }

  /// Lanes that name one word add to it together. All give the same step.
  static KILN_FN void count(u32* word, u32 step) {
    const u32 peers = __match_any_sync(__activemask(), u64(word));
    if (__ffs(peers) - 1 == threadIdx.x % 32) atomicAdd(word, step * __popc(peers));
  }

  /// Adds to the T in the low bytes of `word`.
  template <class T>
  static KILN_FN void accumulate(void* word, T term) {
    using Number = Choose<is_float<T>, T, Native<T>>;
    if constexpr (is_same<T, f32>) {
      if (term == 0) return;
      if (op::abs(term) < least_atomic_term) return add_tiny(static_cast<u32*>(word), term);
    }
    atomicAdd(static_cast<Number*>(word), Number(term));
  }

  /// In global memory, the atomic addition of f32 flushes subnormal operands and sums to zero. With
  /// a term of at least this size, a subnormal operand is lost in rounding anyway, and the sum is
  /// normal or exactly zero.
  static constexpr f32 least_atomic_term = 0x1p-100F;

  static KILN_FN void add_tiny(u32* word, f32 term) {
    for (u32 before = load(word), expected = ~before; before != expected;) {
      expected = before;
      const u32 after = bit_cast<u32>(bit_cast<f32>(before) + term);
      if (after != before) before = atomicCAS(word, expected, after);
    }
  }

  static KILN_FN void fence() { __threadfence(); }
};

/// In shared memory even a load or a store is an atomic, so that racecheck can vouch for it.
struct SharedAtomics : Atomics {
  // These two are for global memory.
  static void replace_both() = delete;
  template <class Word>
  static constexpr bool has_short_claim = false;

  template <class Word>
  static KILN_FN Word load(Word* word) {
    return atomicOr(reinterpret_cast<Native<Word>*>(word), 0);
  }

  template <class Word>
  static KILN_FN void store(Word* word, Word value) {
    atomicExch(reinterpret_cast<Native<Word>*>(word), value);
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
