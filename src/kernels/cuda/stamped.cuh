// Hands a value from one block to another without a fence: each 32 bits of it travel in one word
// with a stamp that shows them to be there.
#pragma once

#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// With `Aligned`, the slots start at a multiple of 16 bytes, and the words of a value travel in
/// pairs. Blocks that poll then ask L2 half as often.
template <class T, bool Aligned = false>
struct Stamped {
  static constexpr int size = sizeof(WordsOf<T>) / sizeof(u32);
  static constexpr bool in_pairs = Aligned && size % 2 == 0;
  u64 words[size];

  static KILN_FN void post(volatile u64* slots, u32 slot, const T& value, u32 stamp) {
    const auto pieces = recast<WordsOf<T>>(value);
    const auto word = [&](int k) { return u64(stamp) << 32 | pieces.at[k]; };
    KILN_UNROLL
    for (int k = 0; k < size; k += 1 + in_pairs) {
      volatile u64* to = slots + u64(slot) * size + k;
      if constexpr (in_pairs)
        asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(word(k)),
                     "l"(word(k + 1)));
      else *to = word(k);
    }
  }

  static KILN_FN void erase(volatile u64* slots, u32 slot) {
    KILN_UNROLL
    for (int k = 0; k < size; ++k) slots[u64(slot) * size + k] = 0;
  }

  KILN_FN void read(const volatile u64* slots, u32 slot) {
    KILN_UNROLL
    for (int k = 0; k < size; k += 1 + in_pairs) {
      const volatile u64* from = slots + u64(slot) * size + k;
      if constexpr (in_pairs)
        asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                     : "=l"(words[k]), "=l"(words[k + 1])
                     : "l"(from));
      else words[k] = *from;
    }
  }

  KILN_FN bool has(u32 stamp) const {
    bool is_whole = true;
    KILN_UNROLL
    for (const u64 word : words) is_whole &= word >> 32 == stamp;
    return is_whole;
  }

  KILN_FN T value() const {
    WordsOf<T> pieces;
    KILN_UNROLL
    for (int k = 0; k < size; ++k) pieces.at[k] = u32(words[k]);
    return recast<T>(pieces);
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
