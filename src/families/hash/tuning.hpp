// The sizes and thresholds of hash tables.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int hash_threads = 256;
/// A large insert builds the table in windows of this size; six fill an SM's shared memory.
constexpr int hash_window_bytes = 32 * 1024;
constexpr int build_threads = 256;
/// It first sorts its batch by so many bits at most in each pass, and so many bytes in each block.
constexpr int partition_bits = 8;
constexpr int partition_bytes = 32 * 1024;
constexpr int partition_threads = 512;
/// That pays from this many keys on, if the batch has one for every so many bytes of the table.
constexpr u64 build_least_keys = 4'000'000;
constexpr u64 build_most_bytes_per_key = 64;
/// Double hashing starts with this many steps among this many buckets: a page of 32-bit pairs.
constexpr u32 hash_near_steps = 8;
constexpr u32 hash_near_buckets = 128;
/// Keys that a CPU thread probes in one round, and how many of their buckets are on their way.
constexpr int hash_group = 1024;
constexpr int hash_ahead = 64;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
