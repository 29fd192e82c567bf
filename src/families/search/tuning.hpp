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
/// The pivots take a power of two of bytes: at most so many, and at most so many for each of the
/// block's searches.
constexpr u64 most_pivot_bytes = 128 * 1024;
constexpr u64 pivot_bytes_per_search = 2;

}  // namespace tuning

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
