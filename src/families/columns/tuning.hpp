// How the folds down columns are cut: into strips of columns, and those into pieces of rows.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int columns_threads = 256;
/// Rows that a thread loads before it folds them: enough bytes in flight to saturate memory.
constexpr int columns_at_once = 8;
constexpr int columns_blocks_per_sm = 4;

/// The strips of a wide array are narrow enough that a block takes four rows.
KILN_SHARED_FN int gpu_strip(i64 width) {
  return int(width <= columns_threads / 2 ? width : columns_threads / 4);
}

/// The totals of a strip stay in L1.
constexpr int cpu_strip = 512;
constexpr i64 cpu_least_piece = 32768;
constexpr i64 cpu_most_pieces = 64;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
