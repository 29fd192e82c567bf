// The tiles of a map over a grid.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int grid_threads = 256;
constexpr int grid_blocks_per_sm = 4;
/// A warp takes 4 rows of 8 columns, and so touches few lines whichever way an array lies. A
/// block takes 8 rows of a tile at a time, once for each of a thread's elements.
constexpr int tile_warp_columns = 8;
constexpr int tile_columns = 32;
constexpr int tile_rows_a_step = grid_threads / tile_columns;
/// The lines that a CPU reads across a tile stay in its cache until the rows have used them up.
constexpr i64 cpu_tile_rows = 256;
constexpr i64 cpu_tile_columns = 32;
/// What a CPU thread takes at once: whole rows, or a piece of a wider one.
constexpr i64 cpu_grid_tile = 8192;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
