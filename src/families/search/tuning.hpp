// The sizes of searches.
#pragma once

#include "kernels/shape.hpp"
#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

/// Few, large blocks, since each loads its own pivots.
constexpr int search_threads = 1024;
constexpr int search_blocks_per_sm = 2;
KILN_SHARED_FN int search_tile(Shape shape) { return search_threads * pack(shape.widest); }
/// Fewer searches than this have a thread each, and a block has a pivot for each thread.
constexpr u64 least_packed_searches = 1 << 20;
/// So few do not fill the GPU. They take small blocks, and split their range many ways at each
/// step.
constexpr u64 most_short_searches = 1 << 15;
constexpr int short_search_threads = 128;
constexpr u32 short_search_ways = 8;
/// The pivots take a power of two of bytes: at most so many, and at most so many for each of the
/// block's searches.
constexpr u64 most_pivot_bytes = 128 * 1024;
constexpr u64 pivot_bytes_per_search = 2;

/// One CPU thread makes the directory, which pays within these bounds.
constexpr u64 cpu_least_directed_keys = 32;
constexpr u64 cpu_most_keys_per_search = 8;
constexpr u64 cpu_most_ranges = 1 << 22;
/// Beyond so many bytes of keys, searches ask for their lines ahead.
constexpr u64 cpu_most_cached_key_bytes = 1 << 20;

}  // namespace tuning

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
