// The tiles and thresholds of sorts within segments.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

/// A tile holds a row of 4,096 keys. With 8-byte ranks it just fits the 48 KiB of shared memory
/// that every GPU has.
constexpr int segment_sort_threads = 640;
constexpr int segment_sort_items = 7;
constexpr int segment_sort_tile = segment_sort_threads * segment_sort_items;
constexpr int segment_sort_blocks = blocks_that_fit(2, segment_sort_threads);
/// The keys that a thread holds in a sorting network. A warp's network takes 32 times as many.
constexpr int network_items = 8;
/// With offsets, a tile leaves so much room to finish its last segment. Short segments then never
/// need a merge across tiles.
constexpr int segment_overhang = 256;
/// A short input is spread over the SMs in stretches of at least so many keys.
constexpr i64 least_segment_stretch = 128;
/// With so few offsets, each block reads them all, and one launch does the work of three.
constexpr i64 most_offsets_for_one_launch = 1 << 14;
/// In that launch, a block that has a thread for each key places it by binary searches, from runs
/// of this length. With several keys a thread, the networks were the faster.
constexpr int first_searched_run = 16;
/// Longer segments are sorted by counting, if each block then has at most so many pairs of keys to
/// compare. The stretches may then be shorter.
KILN_SHARED_FN i64 most_counted_pairs(int rank_bytes) { return 1'100'000 / rank_bytes; }
constexpr i64 least_counted_stretch = 32;
/// That needs a cooperative launch, which a single tile pays for only if its segments are so long
/// on average.
constexpr i64 least_counted_mean = 192;
/// The lanes that search for one end of a piece in a merge across tiles.
constexpr int piece_search_lanes = 8;

constexpr int segment_boundary_threads = 256;

/// Short rows of at most so many keys in all have a thread for each.
constexpr i64 most_keys_in_short_rows = 200'000;

/// The top k of a long row lie in k of its chunks, which have one of these lengths.
constexpr u64 row_chunks[] = {4, 16, 64};
constexpr int row_chunk_threads = 256;
constexpr int row_chunk_tile = 16 * row_chunk_threads;
/// Chunks cost four more launches, which must spare the sort of so many keys, or the merges of a
/// row so long.
constexpr i64 least_chunked_keys = 1 << 19;
constexpr i64 least_chunked_width = 1 << 15;

/// The CPU turns so many keys of short segments into ranks at once.
constexpr int cpu_segment_batch = 2048;
/// Keys of 8 bytes with values are ranked by counting in segments up to this length.
constexpr int cpu_most_counted_segment = 32;
/// The keys that a CPU thread claims at once.
constexpr i64 cpu_segment_stretch = 1 << 14;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
