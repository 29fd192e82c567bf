// The tiles of merges and set operations.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int two_list_threads = 256;
constexpr int two_list_blocks = blocks_that_fit(6, two_list_threads);
/// Keys for each thread. An odd number spreads the threads' keys over the banks of shared memory.
KILN_SHARED_FN int two_list_items(int rank_bytes) { return rank_bytes == 8 ? 11 : 19; }
/// A short input takes shorter tiles, so that more SMs share it.
constexpr int two_list_short_items = 3;
constexpr u64 most_short_tiles = 1056;

/// Up to so many tiles, each searches for its own cuts. More would read too much in doing so, and
/// get them from a launch before.
constexpr u64 most_self_cutting_tiles = 1056;
constexpr int cutting_lanes = 8;
/// From so many tiles on, that launch waits for the bandwidth of its reads, and not for their
/// latency.
constexpr u64 many_cuts = 12000;
constexpr int lanes_for_many_cuts = 2;

/// The keys that a CPU thread holds in L1 as ranks.
constexpr int cpu_two_list_tile = 2048;
/// The parts of a tile that it merges in turns, so that their loads overlap.
constexpr int cpu_merge_streams = 4;
/// Fewer keys are in the caches already.
constexpr i64 cpu_least_prefetched = 1 << 18;
/// Fewer keys do not repay the searches that start those parts.
constexpr int cpu_least_streamed = 128;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
