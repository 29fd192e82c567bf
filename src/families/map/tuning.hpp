// The tiles of a map on the GPU.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int map_threads = 256;
/// Packs per thread. Memory is saturated once each thread has 32 bytes in flight.
KILN_SHARED_FN int map_packs(int widest, int loaded) { return loaded > widest ? 1 : 2; }
KILN_SHARED_FN int map_tile(int widest, int loaded) {
  return map_threads * map_packs(widest, loaded) * pack(widest);
}

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
