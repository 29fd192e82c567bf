// Launches this family's kernels. Each fills in its job's scratch and sizes.
#pragma once

#include "families/blocks/jobs.hpp"
#include "families/spmv/host/operand.hpp"

namespace kiln::detail {

/// Fills in the sizes of a job for a GPU.
Pass plan_spmm(skeleton::SpmmJob& job, const MatrixOperand& matrix, const GpuProperties& gpu);

void launch_spmm(QueueState& queue, const MatrixOperand& matrix, skeleton::SpmmJob job);
void launch_dots(QueueState& queue, Type type, skeleton::DotsJob job);
void launch_combination(QueueState& queue, Type type, skeleton::CombinationJob job);

}  // namespace kiln::detail
