// The order of key.hpp for a type that is known only at run time. A kernel that compares whole
// ranks then needs two builds, for ranks of 32 and of 64 bits, to serve every type and direction.
#pragma once

#include "families/sort/layout.hpp"
#include "kernels/target.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class R>
struct Ranking {
  R flip;
  R sign;
  R infinity;

  KILN_FN explicit Ranking(const KeyOrder& order)
      : flip(R(order.flip)), sign(R(order.sign)), infinity(R(order.infinity)) {}

  KILN_FN bool is_nan(R key) const { return (key & ~sign) > infinity; }

  KILN_FN R rank(R key) const {
    const R ordinary = (key & sign ? 2 * sign - key : key | sign) ^ flip;
#ifdef __CUDACC__
    return is_nan(key) ? ~R(0) : ordinary;
#else
    return ordinary | (R(0) - R(is_nan(key)));  // g++ vectorises a mask, and not a choice.
#endif
  }

  /// Of the keys that have this rank, +0 or one NaN.
  KILN_FN R key(R rank) const {
    const R unflipped = rank ^ flip;
    return unflipped >= sign ? unflipped - sign : 2 * sign - unflipped;
  }

  /// Whether `key(rank(key))` is not the key: it is a NaN or -0.
  KILN_FN bool loses(R key) const { return is_nan(key) | ((key == sign) & (sign != 0)); }
};

/// Calls f(word, ranking), where `word` is a zero of the unsigned type that is as wide as the keys.
/// For integers of R's width the compiler sees that the ranking is one XOR.
template <class R, class F>
KILN_FN void with_ranking(const KeyOrder& order, F f) {
  if constexpr (sizeof(R) == 4) {
    if (order.bytes == 1) return f(u8(), Ranking<R>({order.flip, 0, ~0UL, 1}));
    if (order.bytes == 2) return f(u16(), Ranking<R>(order));
  }
  if (order.sign == 0) f(R(), Ranking<R>({order.flip, 0, ~0UL, sizeof(R)}));
  else f(R(), Ranking<R>({order.flip, 1UL << (8 * sizeof(R) - 1), order.infinity, sizeof(R)}));
}

/// Calls f with a zero of the type in which values move, if there are any.
template <class F>
KILN_FN void with_value_word(int bytes, F f) {
  if (bytes == 4) f(u32());
  if (bytes == 8) f(u64());
}

/// Element i of an array whose elements have so many bytes.
KILN_FN u64 word_at(const void* array, int bytes, i64 i) {
  if (bytes == 4) return static_cast<const u32*>(array)[i];
  if (bytes == 8) return static_cast<const u64*>(array)[i];
  return bytes == 2 ? static_cast<const u16*>(array)[i] : static_cast<const u8*>(array)[i];
}

KILN_FN void set_word(void* array, int bytes, i64 i, u64 word) {
  if (bytes == 4) static_cast<u32*>(array)[i] = u32(word);
  else if (bytes == 8) static_cast<u64*>(array)[i] = word;
  else if (bytes == 2) static_cast<u16*>(array)[i] = u16(word);
  else static_cast<u8*>(array)[i] = u8(word);
}

KILN_FN void* advanced(const void* array, i64 bytes) {
  return array ? static_cast<char*>(const_cast<void*>(array)) + bytes : nullptr;
}

/// The records from number `first` on.
KILN_FN Records advanced(const Records& records, i64 first, int key_bytes, int value_bytes) {
  return {advanced(records.keys, first * key_bytes), advanced(records.values, first * value_bytes)};
}

/// The key that sorts last.
KILN_FN u64 last_key(const KeyOrder& order) {
  return order.sign != 0 ? order.sign - 1 : ~order.flip;
}

/// Keys in memory, read as their ranks.
template <class R>
struct RankedKeys {
  const void* keys;
  int bytes;
  Ranking<R> ranking;

  KILN_FN RankedKeys(const void* array, const KeyOrder& order, i64 first = 0)
      : keys(static_cast<const char*>(array) + first * order.bytes),
        bytes(order.bytes),
        ranking(order) {}

  KILN_FN R key(i64 i) const {
    return bytes == sizeof(R) || sizeof(R) == 8 ? static_cast<const R*>(keys)[i]
           : bytes == 2                         ? static_cast<const u16*>(keys)[i]
                                                : static_cast<const u8*>(keys)[i];
  }
  KILN_FN R operator[](i64 i) const { return ranking.rank(key(i)); }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
