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
constexpr i64 scatter_least_share = 8192;
constexpr i64 scatter_most_share = 1 << 20;
/// Shared memory for all targets. The rest of the SM's must serve as L1 for the loads in flight.
constexpr int scatter_shared_bytes = 192 * 1024;
constexpr int scatter_least_room = 4096;
/// Few bins have copies, so that threads seldom meet: at most so many, in at most so many bytes.
constexpr int most_copies_shift = 8;
constexpr int copies_bytes = 64 * 1024;
/// An f32 sum that leaves the chip goes through f64, unless the elements are few or the bins vast.
constexpr i64 least_wide_sum = 1 << 16;
constexpr u64 most_wide_bins_per_element = 16;

/// A block's table of groups has at most 2^this slots, and gives up after so many.
constexpr int most_group_slots_shift = 13;
constexpr int group_probes = 8;

/// The sketch that counts distinct keys has 2^this registers, and so an error of 3.3%.
constexpr int sketch_shift = 10;

// ---- The CPU

/// A thread has bins of its own if it has this many elements for each.
constexpr u64 cpu_elements_per_bin = 2;
/// A thread's table of groups. It is emptied after so many keys have found it full.
constexpr int cpu_group_slots_shift = 12;
constexpr int cpu_group_misses = 1 << 16;
/// Such keys wait in batches while their lines of the shared table come.
constexpr int cpu_groups_ahead = 32;
constexpr int cpu_seen_keys_shift = 11;

}  // namespace tuning

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
