// The chunks of a top-k.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

/// A warp takes a chunk.
constexpr int top_k_threads = 256;
/// The two sorts have n / chunk and k * chunk keys, so a chunk is near the root of n / k. The most
/// bounds the scratch for each of the k.
constexpr i64 least_chunk = 32;
constexpr i64 most_chunk = 1024;
/// Fewer keys than this are sorted whole: a second sort would cost more.
constexpr i64 least_chunked = 1 << 15;

}  // namespace tuning

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
