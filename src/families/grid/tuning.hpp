// The tiles of a map over a grid.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int grid_threads = 256;
constexpr int grid_blocks_per_sm = 4;
/// What a CPU thread takes at once: whole rows, or a piece of a wider one.
constexpr i64 cpu_grid_tile = 8192;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
