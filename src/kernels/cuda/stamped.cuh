// Hands a value from one block to another without a fence: each 32 bits of it travel in one word
// with a stamp that shows them to be there.
#pragma once

#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class T>
struct Stamped {
  static constexpr int size = sizeof(WordsOf<T>) / sizeof(u32);
  u64 words[size];

  static KILN_FN void post(volatile u64* slots, u32 slot, const T& value, u32 stamp) {
    const auto pieces = recast<WordsOf<T>>(value);
    KILN_UNROLL
    for (int k = 0; k < size; ++k) slots[u64(slot) * size + k] = u64(stamp) << 32 | pieces.at[k];
  }

  static KILN_FN void erase(volatile u64* slots, u32 slot) {
    KILN_UNROLL
    for (int k = 0; k < size; ++k) slots[u64(slot) * size + k] = 0;
  }

  KILN_FN void read(const volatile u64* slots, u32 slot) {
    KILN_UNROLL
    for (int k = 0; k < size; ++k) words[k] = slots[u64(slot) * size + k];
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
