// The tiles of a sort on the GPU.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int sort_threads = 384;
constexpr int sort_blocks_per_sm = 2;
/// Keys per thread: what the registers hold. Long tiles make long runs, and few look-backs.
KILN_SHARED_FN int sort_items(int key_bytes, int value_bytes) {
  return greater(key_bytes, value_bytes) == 8 ? 11 : 22;
}
/// Predecessors read at once while looking back: each read is a round trip to L2.
constexpr int sort_look_back = 4;
/// Counting takes few, large blocks, since each adds all its histograms to the global ones.
constexpr int sort_count_threads = 1024;
constexpr int sort_count_tile = 8 * sort_count_threads;
constexpr int sort_count_blocks_per_sm = 2;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
