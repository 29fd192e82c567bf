// What the cost model needs to know of a matrix's rows, estimated from a sample of them.
#pragma once

#include <array>

#include "families/spmv/host/storage.hpp"

namespace kiln::detail {

struct RowProfile {
  /// The batches of loads that all warps take together, with 2^k lanes on each row.
  std::array<double, 6> warp_steps{};
  /// The share of the entries that read another line of x than the entry before them,
  double line_changes = 0;
  /// and of those that read a sector which no neighbouring row does.
  double new_sectors = 0;
};

RowProfile profile_rows(QueueState& queue, const CsrArrays& arrays);

}  // namespace kiln::detail
