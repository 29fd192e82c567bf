// The sizes of a join.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int join_threads = 256;
/// The left keys that a GPU thread looks up at once.
constexpr int probe_items = 4;
/// The pairs that one writes at once.
constexpr int expand_items = 8;
/// At most so many evenly spread keys share a bucket of the directory: about one sector of memory.
constexpr u64 keys_in_bucket = 4;

/// A search within a bucket costs the CPU a failed prediction, so a directory that stays in its
/// caches has so many buckets for each key.
constexpr u64 cpu_buckets_for_key = 2;
constexpr u64 cpu_most_cached_buckets = 1 << 17;
constexpr int cpu_probe_tile = 2048;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
