// The tiles of a map on the GPU.
#pragma once

#include "kernels/shape.hpp"
#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int map_threads = 256;
/// Packs per thread. Memory is saturated once each thread has 32 bytes in flight.
KILN_SHARED_FN int map_packs(Shape shape) { return shape.loaded > shape.widest ? 1 : 2; }
KILN_SHARED_FN int map_tile(Shape shape) {
  return map_threads * map_packs(shape) * pack(shape.widest);
}

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
