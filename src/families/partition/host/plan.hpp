// What other families use of the partition.
#pragma once

#include "families/partition/job.hpp"
#include "runtime/workspace.hpp"

namespace kiln::detail {

/// It fills in the members that belong to a back end.
void partition_in(const Workspace& work, std::size_t element_bytes, skeleton::PartitionJob job);

}  // namespace kiln::detail
