// The sizes of products with several vectors at once.
#pragma once

#include "families/spmv/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int spmm_threads = 256;
/// With a fourth, ptxas keeps only half of the loads under way.
constexpr int spmm_blocks_per_sm = 3;
constexpr Batches spmm_narrow_batches{4, 4, 1};
/// That a thread has under way: of packs of X, or of entries.
constexpr int spmm_loads = 8;
/// The longest row of X that one thread takes whole.
constexpr int spmm_narrow_bytes = 32;
/// The most entries in a block's shared memory. The rest of it serves X as a cache.
constexpr int spmm_sheet = tile_capacity;
/// Rows that are alike get further groups of threads while each has more entries than this.
constexpr int spmm_long_run = 16;
constexpr u64 spmm_short_mean = 8;
/// A product is small if it loads fewer packs of X than this for each thread that the GPU holds.
constexpr u64 spmm_small_packs = 32;
/// A small product has at most so many threads across a panel.
constexpr u64 spmm_small_lanes = 8;
/// A block takes more rows while each team has fewer than this, and the blocks still fill the GPU
/// so many times.
constexpr u64 spmm_most_rounds = 8;
constexpr u64 spmm_least_waves = 2;
/// At least the static shared memory of any of the kernels.
constexpr u64 spmm_static_bytes = 12 * 1024;
/// Decoding a tile, and joining its pieces, take as long as so many entries in turn.
constexpr u64 spmm_decoding_steps = 64;

constexpr int block_dots_threads = 256;
constexpr int block_dots_blocks_per_sm = 2;
/// Vectors that one thread multiplies by each element of w that it has loaded.
constexpr int dots_group = 8;
/// Elements of each that it loads at once.
constexpr int dots_batch = 2;

constexpr int combination_threads = 256;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
