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
/// The threads that span a panel: a line of the cache at each load.
constexpr int spmm_most_lanes = 8;
/// The most entries in a block's shared memory. The rest of it serves X as a cache.
constexpr int spmm_sheet = tile_capacity;
/// A row goes to the whole block if it has more than one in so many of its tile's entries,
constexpr int spmm_long_share = 6;
/// and more than so many for each of its own groups. Rows that are alike get groups by that too.
constexpr int spmm_long_run = 16;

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
