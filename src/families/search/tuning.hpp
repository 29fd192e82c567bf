// The grid of a search on the GPU.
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
/// The first so many steps of a search stay in 32 KB of shared memory.
KILN_SHARED_FN int search_levels(int key_bytes) { return key_bytes == 8 ? 12 : 13; }

}  // namespace tuning

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
