// The tiles of a partition.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int partition_tile_threads = 256;
/// The most elements for each thread. A long tile waits for few look-backs.
KILN_SHARED_FN int partition_items(int bytes) { return bytes == 8 ? 16 : 32; }
/// The loads that a thread has in flight.
constexpr int partition_batch = 8;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
