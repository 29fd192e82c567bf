// The GPU entry point of every step. See runtime/step.hpp.
#include "families/segmented_sort/steps.hpp"
#include "families/sort/steps.hpp"
#include "families/spmv/host/assembly_steps.hpp"
#include "families/spmv/host/coding_steps.hpp"
#include "families/spmv/host/hll_steps.hpp"
#include "families/spmv/host/value_steps.hpp"
#include "kernels/cuda/block.cuh"
#include "runtime/basic_steps.hpp"
#include "solvers/resident/job.hpp"

#define KILN_STEP(Step)                                           \
  extern "C" __global__ void kiln_step_##Step(Step step, i64 n) { \
    await_earlier_work();                                         \
    const i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x;     \
    if (i < n) step(i);                                           \
  }

namespace kiln::skeleton {

KILN_STEP(Fill)
KILN_STEP(SetBytes)
KILN_STEP(SetTwoRanges)
KILN_STEP(Permute)
KILN_STEP(AddAt)
KILN_STEP(CompareWithLimit)
KILN_STEP(RaiseIfSet)
KILN_STEP(MoveRecords)
KILN_STEP(JoinFields)
KILN_STEP(GatherSorted)
KILN_STEP(FlagChanges)
KILN_STEP(ListChunks)
KILN_STEP(TakeFirst)
KILN_STEP(CheckOffsets)
KILN_STEP(CheckEntries)
KILN_STEP(CopyOffsets)
KILN_STEP(CopyEntries)
KILN_STEP(CutTiles)
KILN_STEP(SampleRows)
KILN_STEP(RowsOfEntries)
KILN_STEP(KeyTriplets)
KILN_STEP(FindEntries)
KILN_STEP(OffsetsOfRows)
KILN_STEP(SumDuplicates)
KILN_STEP(DecodeValues)
KILN_STEP(ScaleValues)
KILN_STEP(LongestRows)
KILN_STEP(SumCounts)
KILN_STEP(SumExtents)
KILN_STEP(MeasureRows)
KILN_STEP(JudgeWindows)
KILN_STEP(PlaceRows)
KILN_STEP(ShapeRows)
KILN_STEP(ShapeHacks)
KILN_STEP(SeatHacks)
KILN_STEP(FillLanes)
KILN_STEP(MoveOverflow)
KILN_STEP(RecoverLengths)
KILN_STEP(RecoverEntries)
KILN_STEP(NumberRows)
KILN_STEP(SeedCells)
KILN_STEP(GrowCells)
KILN_STEP(JoinCells)
KILN_STEP(KeyEntries)
KILN_STEP(CountDistinct)
KILN_STEP(ListDistinct)
KILN_STEP(FindStages)
KILN_STEP(FindStrangers)
KILN_STEP(EncodeValues)
KILN_STEP(SampleColumns)
KILN_STEP(MarkPopular)
KILN_STEP(SetProgress)
KILN_STEP(JudgeSymmetry)
KILN_STEP(RecordHistory)
KILN_STEP(ListLengths)
KILN_STEP(NumberSeats)

}  // namespace kiln::skeleton
