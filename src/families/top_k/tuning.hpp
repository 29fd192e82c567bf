// The chunks and digits of a top-k.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

/// A warp ranks the chunks among `most_chunk` keys.
constexpr int chunk_threads = 256;
/// The two selections are from n / chunk and k * chunk keys, so a chunk is near the root of n / k.
/// The least is a sector of memory. The most bounds the scratch for each of the k.
constexpr i64 least_chunk = 8;
constexpr i64 most_chunk = 1024;
/// Fewer keys than this are sorted whole, and fewer bytes are read again for each digit: either
/// costs less than further launches.
constexpr u64 least_selected = 1 << 14;
constexpr u64 least_chunked_bytes = 8 << 20;

constexpr int selection_threads = 1024;
constexpr int selection_digit_bits = 11;
/// One block needs no barrier across the grid, and so takes more keys than each of several.
constexpr u64 most_for_one_block = 1 << 13;
constexpr u64 least_block_share = 1 << 12;
/// A selection may keep this many of the best keys, which often spares it a digit.
KILN_SHARED_FN u64 selection_room(u64 k) { return k + k / 8 + 24; }

/// The CPU finds the least of a shorter chunk no faster than it selects among its keys.
constexpr i64 cpu_least_chunk = 16;

}  // namespace tuning

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
