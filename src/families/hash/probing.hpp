// Hash functions and probe sequences. The number of buckets is a prime p with p % 4 == 3, so each
// sequence reaches every bucket in its first p + `extra_steps` steps.
#pragma once

#include "families/hash/layout.hpp"
#include "families/hash/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Maps 32 random bits onto [0, range) without a division.
KILN_FN u32 scale(u32 bits, u32 range) { return u32(u64(bits) * range >> 32); }

/// Where a key's sequence starts, and spare bits for its step.
struct Hashed {
  u32 home;
  u32 spare;
};

/// The 64-bit finaliser of MurmurHash3.
struct Murmur {
  static KILN_FN Hashed of(u64 key, u32 buckets) {
    key = (key ^ key >> 33) * 0xff51afd7ed558ccdUL;
    key = (key ^ key >> 33) * 0xc4ceb9fe1a85ec53UL;
    key ^= key >> 33;
    return {scale(u32(key >> 32), buckets), u32(key)};
  }
};

/// (a * key mod b) mod buckets, for the primes a = 10^18 + 3 and b = 2^61 - 1.
struct PrimeMod {
  static KILN_FN Hashed of(u64 key, u32 buckets) {
    constexpr u64 a = 1000000000000000003UL;
    constexpr u64 b = (1UL << 61) - 1;
#ifdef __CUDACC__
    const u64 high = __umul64hi(a, key);
#else
    const u64 high = u64(__extension__(unsigned __int128)(a) * key >> 64);
#endif
    const u64 low = a * key;
    u64 residue = (low & b) + (low >> 61) + (high << 3);  // 2^61 is 1 modulo b.
    residue = (residue & b) + (residue >> 61);
    if (residue >= b) residue -= b;
    return {u32(residue % buckets), u32(residue >> 29)};
  }
};

KILN_FN u32 wrap_add(u32 bucket, u32 step, u32 buckets) {
  return bucket >= buckets - step ? bucket - (buckets - step) : bucket + step;
}

struct Linear {
  static constexpr u32 extra_steps = 0;
  static KILN_FN u32 next(u32 bucket, Hashed, u32, u32 buckets) {
    return wrap_add(bucket, 1, buckets);
  }
};

/// home + 1, home - 1, home + 4, home - 4, ...: -1 is no square modulo p, so the two never meet.
struct Quadratic {
  static constexpr u32 extra_steps = 0;
  static KILN_FN u32 next(u32, Hashed hashed, u32 visited, u32 buckets) {
    const u64 root = (u64(visited) + 1) / 2;
    const u32 square = u32(root * root % buckets);
    return wrap_add(hashed.home, visited % 2 ? square : buckets - square, buckets);
  }
};

/// A second hash gives the stride. The first steps stay within the home bucket's group, whose
/// memory is at hand, and take both buckets of each pair; only the later ones cross the table.
struct Double {
  static constexpr u32 extra_steps = tuning::hash_near_steps;
  static KILN_FN u32 next(u32 bucket, Hashed hashed, u32 visited, u32 buckets) {
    if (visited >= extra_steps)
      return wrap_add(bucket, 1 + scale(hashed.spare, buckets - 1), buckets);
    const u32 offset = (visited & ~1U) * (hashed.spare | 1) + (visited & 1);
    const u32 near = hashed.home ^ offset % tuning::hash_near_buckets;
    return near < buckets ? near : hashed.home;
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
