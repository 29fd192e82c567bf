// What the host hands to the kernels of a sort.
#pragma once

#include "kernels/abi.hpp"

namespace kiln::abi {

/// A type of keys and a direction: see ranking.hpp.
struct KeyOrder {
  u64 flip;      ///< XORed into each rank: the sign bit of signed keys, all bits to descend.
  u64 sign;      ///< The sign bit of a float; zero for an integer.
  u64 infinity;  ///< The bits of the greatest magnitude that is not a NaN.
  i32 bytes;
};

struct SortJob {
  void* keys[2];    ///< The caller's array, then scratch of the same size.
  void* values[2];  ///< Likewise.
  void* state;      ///< GPU: a SortState, then status words. CPU: a histogram per thread.
  void* counts;     ///< GPU: a SortCounts.
  i64 n;
  const i64* length;  ///< GPU: if set, a count that shortens n.
  u64 flip;           ///< As in `KeyOrder`.
  i32 digit;
  i32 items;    ///< GPU: keys for each thread.
  i32 tiles;    ///< GPU.
  i32 threads;  ///< CPU.
};

/// Keys with their values, if there are any. In scratch they also have their ranks.
struct Records {
  void* keys = nullptr;
  void* values = nullptr;
  void* ranks = nullptr;
};

/// One launch of a merge sort.
struct MergeJob {
  Records from;  ///< Without values, each key takes its index.
  Records to;
  const i64* length;
  u64 flip;
  i32 n;
  i32 wanted;  ///< Later places are not written.
  i32 value_bytes;
  i32 run;   ///< The length of the sorted runs in `from`,
  i32 ways;  ///< and how many of them become one.
  i32 team;  ///< The warps that share the searches for 32 keys.
};

constexpr int sort_radix = 256;
/// From this many keys on, a status word has 64 bits: with a tile's padding, 30 would not count
/// them.
constexpr i64 wide_sort = (i64(1) << 30) - (1 << 16);

/// Zero before and after each sort.
struct SortCounts {
  u64 keys[8][sort_radix];  ///< For each digit and bin.
  u32 arrivals;
};

struct alignas(16) SortState {
  u64 starts[8][sort_radix];  ///< For each digit: where each bin starts.
  u32 tickets[8];
  u32 varying;  ///< Bit d is set if the keys differ in digit d.
};

}  // namespace kiln::abi
