// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011). Its bits never change.
#pragma once

#include "kernels/target.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Four words; the first is the low half of `low`.
struct PhiloxBlock {
  u64 low;
  u64 high;
};

KILN_FN PhiloxBlock philox(u64 key, PhiloxBlock counter) {
  u32 words[] = {u32(counter.low), u32(counter.low >> 32), u32(counter.high),
                 u32(counter.high >> 32)};
  KILN_UNROLL
  for (u32 round = 0; round < 10; ++round) {
    const u64 first = u64(0xD2511F53) * words[0];
    const u64 second = u64(0xCD9E8D57) * words[2];
    words[0] = u32(second >> 32) ^ words[1] ^ (u32(key) + round * 0x9E3779B9U);
    words[1] = u32(second);
    words[2] = u32(first >> 32) ^ words[3] ^ (u32(key >> 32) + round * 0xBB67AE85U);
    words[3] = u32(first);
  }
  return {u64(words[1]) << 32 | words[0], u64(words[3]) << 32 | words[2]};
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
