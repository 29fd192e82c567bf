// The tiles and thresholds of sorts.
#pragma once

#include "families/sort/layout.hpp"
#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

struct SortTiling {
  int threads;
  int items;  ///< The most keys for each thread.
  int reach;  ///< Predecessors read at once while looking back: each read is a round trip to L2.
  int blocks_per_sm;

  KILN_SHARED_FN int tile() const { return threads * items; }
  /// The tile, a row of counters for each warp, and where each bin goes.
  KILN_SHARED_FN int shared_bytes(int key_bytes, int value_bytes) const {
    return tile() * greater(key_bytes, value_bytes) + threads / 32 * 1024 + 2048;
  }
};

/// As many keys as the registers hold.
KILN_SHARED_FN SortTiling sort_tiling(int key_bytes, int value_bytes) {
  return {384, greater(key_bytes, value_bytes) == 8 ? 11 : 22, 4, 2};
}
/// Long tiles make long runs and few look-backs, but share a short input out unevenly. With values
/// or 8-byte keys, these are 5% to 11% faster from 16 M on, and 40% slower at 1 M. With 32 keys a
/// thread, consecutive keys would fill bins of 32 words, which all start in one bank.
KILN_SHARED_FN SortTiling long_sort_tiling(int key_bytes, int value_bytes) {
  return {256, key_bytes == 8 ? 24 : value_bytes == 8 ? 28 : 31, 4, 2};
}
constexpr u64 least_long_sort = 2'500'000;
/// A short input is spread over this many tiles. They all start at once, so each reads further
/// back.
constexpr int sort_spread_tiles = 132;
constexpr int sort_least_items = 2;
constexpr int short_sort_reach = 12;

/// A short input is sorted in tiles of at most so many keys, and those are merged.
constexpr int most_merge_tile = 512;
constexpr int merge_threads = 256;
/// The runs that one thread searches at once, and that all of a block's warps do.
constexpr int merge_searches = 4;
constexpr int most_merge_ways = merge_searches * merge_threads / 32;
/// More searches than this in one launch take longer than a further launch does.
constexpr u64 most_searches = 600'000;
/// The radix sort needs a launch for each byte of the key, so wide keys are merged for longer.
KILN_SHARED_FN u64 most_merged(int key_bytes) { return key_bytes == 8 ? 192 << 10 : 64 << 10; }

/// Counting takes few, large blocks, since each adds all its histograms to the global ones.
constexpr int sort_count_threads = 1024;
constexpr int sort_count_tile = 8 * sort_count_threads;
constexpr int sort_count_blocks_per_sm = 2;

// ---- The CPU

/// So few keys are ranked by comparing each with all.
constexpr int cpu_most_compared = 256;
/// The radix sort writes so few one at a time.
constexpr i64 cpu_most_cached_keys = 1 << 15;
/// Vectors that the network sorts at once, and that a partition reads at once.
constexpr int cpu_network_vectors = 16;
constexpr int cpu_partition_vectors = 8;
/// With eight threads the radix sort is the faster: 30 ms against 33 for 2^24 f32.
constexpr int cpu_most_quicksort_threads = 6;

}  // namespace tuning

/// A GPU's passes come in pairs, so that the last one writes the caller's array.
KILN_SHARED_FN int sort_digits(int key_bytes) { return greater(key_bytes, 2); }

/// One word for each tile and bin.
KILN_SHARED_FN i64 sort_status_bytes(i64 n, i64 tiles) {
  return tiles * sort_radix * (n < wide_sort ? 4 : 8);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
