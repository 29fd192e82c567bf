// The tiles of a select on the GPU. They fill shared memory as those of a scan do.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int select_threads = 256;
constexpr int select_bytes = 44 * 1024;
KILN_SHARED_FN int select_packs(int widest, int kept) {
  const int fit = select_bytes / (select_threads * pack(widest) * kept);
  return lesser(fit, 16);
}
KILN_SHARED_FN int select_tile(int widest, int kept) {
  return select_threads * select_packs(widest, kept) * pack(widest);
}

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
