// What the host hands to the kernels of a sort.
#pragma once

#include "kernels/abi.hpp"

namespace kiln::abi {

struct SortJob {
  void* keys[2];    ///< The caller's array, then scratch of the same size.
  void* values[2];  ///< Likewise.
  void* state;      ///< GPU: a zeroed SortState, then status words. CPU: a histogram per thread.
  i64 n;
  u64 flip;  ///< XORed into each key's rank: the sign bit of signed keys, all bits to descend.
  i32 digit;
  i32 threads;
};

constexpr int sort_radix = 256;
/// From this many keys on, a status word has 64 bits: with a tile's padding, 30 would not count
/// them.
constexpr i64 wide_sort = (i64(1) << 30) - (1 << 16);

struct SortState {
  u64 starts[8][sort_radix];  ///< For each digit: first its histogram, then where each bin starts.
  u32 tickets[8];
  u32 varying;  ///< Bit d is set if the keys differ in digit d.
  u32 arrivals;

  /// With the status words that follow it: one for each tile and bin.
  static constexpr u64 bytes(i64 n, u64 tiles) {
    return sizeof(SortState) + tiles * sort_radix * (n < wide_sort ? 4 : 8);
  }
};

}  // namespace kiln::abi
