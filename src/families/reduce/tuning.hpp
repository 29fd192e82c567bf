// The tiles and the grid of a reduction on the GPU.
#pragma once

#include "kernels/shape.hpp"
#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int reduce_threads = 512;
/// Packs per thread and step: 64 bytes in flight, since no store overlaps the wait.
KILN_SHARED_FN int reduce_packs(Shape shape) {
  return shape.loaded > 2 * shape.widest ? 1 : shape.loaded > shape.widest ? 2 : 4;
}
KILN_SHARED_FN int reduce_tile(Shape shape) {
  return reduce_threads * reduce_packs(shape) * pack(shape.widest);
}
/// One block takes so many tiles sooner than two would join their totals.
constexpr u64 reduce_alone_tiles = 3;
/// Every block adds a partial total that the last block must read, so the grid stays small. One
/// block for each SM is enough to read from L2.
constexpr int reduce_blocks_per_sm = 4;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
