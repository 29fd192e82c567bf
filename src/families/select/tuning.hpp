// The tiles of a select on the GPU. They fill shared memory as those of a scan do.
#pragma once

#include "kernels/shape.hpp"
#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int select_threads = 256;
constexpr int select_bytes = 44 * 1024;
KILN_SHARED_FN int select_packs(Shape shape) {
  const int fit = select_bytes / (select_threads * pack(shape.widest) * shape.stored);
  return lesser(fit, 16);
}
KILN_SHARED_FN int select_tile(Shape shape) {
  return select_threads * select_packs(shape) * pack(shape.widest);
}

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
