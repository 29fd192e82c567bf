// Steps on plain arrays. See step.hpp.
#pragma once

#include "kernels/target.hpp"

namespace kiln::skeleton {

struct Fill {
  static constexpr const char* name = "step_Fill";
  void* to;
  u64 bits;
  int bytes;

  KILN_FN void operator()(i64 i) const {
    if (bytes == 8) static_cast<u64*>(to)[i] = bits;
    else if (bytes == 4) static_cast<u32*>(to)[i] = u32(bits);
    else static_cast<u16*>(to)[i] = u16(bits);
  }
};

/// Step i sets the i-th aligned 16 bytes that `to` touches, as far as they belong to it.
struct SetBytes {
  static constexpr const char* name = "step_SetBytes";
  struct alignas(16) Piece {
    u64 halves[2];
  };
  u8* to;
  i64 bytes;
  u8 value;

  KILN_FN void operator()(i64 i) const {
    const i64 first = 16 * i - i64(u64(to) % 16);
    const u64 word = value * (~u64(0) / 255);
    if (first >= 0 && first + 16 <= bytes) *reinterpret_cast<Piece*>(to + first) = {{word, word}};
    else
      for (i64 k = greater(first, i64(0)); k < lesser(first + 16, bytes); ++k) to[k] = value;
  }
};

struct SetTwoRanges {
  static constexpr const char* name = "step_SetTwoRanges";
  SetBytes first;
  SetBytes second;

  KILN_FN void operator()(i64 i) const { first(i), second(i); }
};

/// to[i] = from[order[i]], for elements of 4 or 8 bytes. Without an order it copies, as a
/// kernel that may overlap its neighbours.
struct Permute {
  static constexpr const char* name = "step_Permute";
  void* to;
  const void* from;
  const i64* order;
  bool wide;

  KILN_FN void operator()(i64 i) const {
    const i64 source = order ? order[i] : i;
    if (wide) static_cast<u64*>(to)[i] = static_cast<const u64*>(from)[source];
    else static_cast<u32*>(to)[i] = static_cast<const u32*>(from)[source];
  }
};

/// The verdict is two words: whether *count + more stays within the limit, and whether it does not.
struct CompareWithLimit {
  static constexpr const char* name = "step_CompareWithLimit";
  const u64* count;
  u64 more;
  u64 limit;
  u32* verdict;

  KILN_FN void operator()(i64 /*i*/) const {
    verdict[0] = *count + more <= limit;
    verdict[1] = !verdict[0];
  }
};

struct RaiseIfSet {
  static constexpr const char* name = "step_RaiseIfSet";
  const u32* word;
  volatile u32* fault;

  KILN_FN void operator()(i64 /*i*/) const {
    if (*word != 0) *fault = 1;
  }
};

}  // namespace kiln::skeleton
