// The tiles of a scan on the GPU.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

/// A tile waits for its predecessors in shared memory, so throughput follows the bytes that an SM
/// can hold. Five tiles of 44 KB fill it, and each stays below the 48 KB that needs no opt-in.
constexpr int scan_threads = 256;
constexpr int scan_packs = 11;
KILN_SHARED_FN int scan_tile(int widest) { return scan_threads * scan_packs * pack(widest); }

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
