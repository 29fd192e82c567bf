// A sort, argsort or top-k of any form, once its arguments are checked.
#pragma once

#include <kiln/sort.hpp>

#include "families/segmented_sort/host/plan.hpp"

namespace kiln::detail {

/// How an `Ordering` divides its keys, and how many of each part it wants.
struct Extent {
  skeleton::Segmenting segments;  ///< One row, if the call names no segments.
  std::size_t k;                  ///< Zero for all.

  bool is_one_row() const { return segments.offsets == nullptr && segments.count == 1; }
};

/// For a key of one field. `sorting.wanted` and `sorting.length` come from the extent.
void order_by_key(const Workspace& work, Sorting sorting, const Extent& extent);
void order_by_fields(Workspace work, const Ordering& ordering, const Extent& extent);

}  // namespace kiln::detail
