// The tiles and thresholds of sorts within segments.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

/// A tile of 8-byte ranks and their places just fits the 48 KiB of shared memory that every GPU
/// has.
constexpr int segment_sort_threads = 512;
constexpr int segment_sort_items = 9;
constexpr int segment_sort_tile = segment_sort_threads * segment_sort_items;
KILN_SHARED_FN int segment_sort_blocks(int rank_bytes) { return rank_bytes == 8 ? 2 : 3; }
/// With offsets, a tile leaves so much room to finish its last segment. Short segments then never
/// need a merge across tiles.
constexpr int segment_overhang = 256;
/// If no segment of a tile is longer, each key counts those that precede it.
constexpr int most_counted_segment = 24;
/// The lanes that search for one end of a piece in a merge across tiles.
constexpr int piece_search_lanes = 8;

constexpr int segment_boundary_threads = 256;

/// The top k of a long row lie in k of its chunks.
constexpr int row_chunk = 16;
constexpr int row_chunk_threads = 256;
/// Chunks cost four more launches, which must spare the sort of so many keys.
constexpr u64 least_chunked_keys = 1 << 19;

/// The CPU turns so many keys of short segments into ranks at once.
constexpr int cpu_segment_batch = 2048;
/// Keys of 8 bytes with values are ranked by counting in segments up to this length.
constexpr int cpu_most_counted_segment = 32;
/// The keys that a CPU thread claims at once.
constexpr i64 cpu_segment_stretch = 1 << 14;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
