// The sizes and thresholds of scatters and group-bys.
#pragma once

#include "kernels/shape.hpp"
#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

/// One block fills an SM, since each adds all its bins to the target. Each target takes registers.
KILN_SHARED_FN int scatter_threads(int targets) { return targets <= 2 ? 1024 : 512; }
/// Packs per thread and step: 64 bytes in flight, in at most so many elements.
KILN_SHARED_FN int scatter_packs(Shape shape) {
  const int width = pack(shape.widest);
  return greater(lesser(64 / greater(shape.loaded * width, 16), 16 / width), 1);
}
/// With a table, more would spill: a million groups take 6.8 ms with two packs, and 5.3 ms with
/// one.
constexpr int group_packs = 1;
/// A block takes at least and at most this many elements. The most keeps a count within 32 bits,
/// and bounds the terms of a float sum on the chip.
constexpr i64 scatter_least_share = 128;
constexpr i64 scatter_most_share = 1 << 20;
/// Shared memory for all targets. The rest of the SM's must serve as L1 for the loads in flight.
constexpr int scatter_shared_bytes = 192 * 1024;
constexpr u32 scatter_least_cells = 256;
/// A launch of so few elements has no cache, and keeps bins on the chip only if they have so many
/// elements each.
constexpr i64 most_uncached_elements = 1 << 15;
constexpr u64 least_elements_per_near_bin = 8;
/// The cache of frequent bins. Beside it the first bins stay on the chip, if they are one in so
/// many.
constexpr u32 most_cached_bins = 4096;
constexpr u32 most_bins_per_near_bin = 16;
/// Few bins have copies, so that threads seldom meet: at most so many, in at most so many bytes.
constexpr int most_copies_shift = 8;
constexpr int copies_bytes = 64 * 1024;

/// A block's table of groups has at most 2^this slots, and gives up after so many.
constexpr int most_group_slots_shift = 13;
constexpr int group_probes = 8;
/// A group's cell has at most one copy for so many of the block's elements.
constexpr u32 elements_per_copy = 64;

/// The sketch that counts distinct keys has 2^this registers, and so an error of 3.3%.
constexpr int sketch_shift = 10;

// ---- The CPU

/// A thread has bins of its own if it has this many elements for each.
constexpr u64 cpu_elements_per_bin = 2;
/// A thread's updates of a float sum go round 2^this copies of a bin, if those fit L1 and repay
/// their clearing.
constexpr int cpu_copies_shift = 2;
constexpr u64 cpu_most_copied_bins = 1024;
constexpr u64 cpu_least_copied_elements = 256;
constexpr u64 cpu_elements_per_copied_bin = 16;
/// An f32 sum goes through f64, unless the elements are few or the bins vast.
constexpr i64 least_wide_sum = 1 << 16;
constexpr u64 most_wide_bins_per_element = 16;
/// Threads that lack bins of their own fight for the target's lines. So fewer threads take the row,
/// unless there are so many of them, and so many bins.
constexpr int cpu_least_sharing_threads = 4;
constexpr u64 cpu_least_shared_bins = 1 << 22;
/// Threads meet when they hand their groups in, which so many elements repay.
constexpr u64 cpu_least_shared_grouping = 1 << 16;
/// A thread's table of groups has a slot for each of its elements, within these powers of two. It
/// is emptied after so many keys for each slot have found it full.
constexpr int cpu_least_group_shift = 6;
constexpr int cpu_most_group_shift = 15;
constexpr int cpu_misses_per_slot = 16;
/// Such keys wait in batches while their lines of the shared table come.
constexpr int cpu_groups_ahead = 32;

}  // namespace tuning

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
