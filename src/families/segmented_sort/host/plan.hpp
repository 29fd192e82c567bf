// What the front end uses of the sort within segments.
#pragma once

#include "families/segmented_sort/job.hpp"
#include "families/sort/host/plan.hpp"

namespace kiln::detail {

/// `sorting.wanted` and `sorting.length` do not count here. If k is not zero, the outputs have k
/// places for each segment, and their values are i64. Indices always are. A segment of fewer keys
/// leaves the key that sorts last in the rest, with the value -1.
struct SegmentedSorting {
  Sorting sorting;
  skeleton::Segmenting segments;
  std::size_t k = 0;

  const Kernel& kernel() const {
    static constinit KernelsByType kernels("segmented_sort");
    return kernels[rank_type(sorting.key)];
  }

  skeleton::SegmentedJob job() const {
    skeleton::SegmentedJob made{};
    made.segments = segments;
    made.order = key_order(sorting.key, sorting.order);
    made.from = sorting.from;
    made.to = sorting.to;
    made.k = abi::i64(k);
    made.value_bytes = int(sorting.value_bytes);
    return made;
  }
};

inline skeleton::Segmenting rows_of(std::size_t count, std::size_t width,
                                    const abi::i64* length = nullptr) {
  return {nullptr, 0, abi::i64(width), abi::i64(count), abi::i64(count * width), length, nullptr};
}

void sort_segments_on_gpu(Workspace work, const SegmentedSorting& all);
void sort_segments_on_cpu(Workspace work, const SegmentedSorting& all);

}  // namespace kiln::detail
