// The GPU entry point of every step. See runtime/step.hpp.
#include "algebra/product/job.hpp"
#include "algebra/product/run_steps.hpp"
#include "algebra/steps.hpp"
#include "families/segmented_sort/steps.hpp"
#include "families/sort/steps.hpp"
#include "families/spmv/host/assembly_steps.hpp"
#include "families/spmv/host/coding_steps.hpp"
#include "families/spmv/host/hll_steps.hpp"
#include "families/spmv/host/value_steps.hpp"
#include "kernels/cuda/block.cuh"
#include "ranks/matrix_steps.hpp"
#include "ranks/window_steps.hpp"
#include "runtime/basic_steps.hpp"
#include "solvers/arnoldi.hpp"
#include "solvers/choosing/steps.hpp"
#include "solvers/lanczos.hpp"
#include "solvers/multigrid/interpolation_steps.hpp"
#include "solvers/multigrid/smoothing_steps.hpp"
#include "solvers/preconditioners/dense_blocks.hpp"
#include "solvers/preconditioners/sweeps.hpp"
#include "solvers/resident/job.hpp"

#define KILN_NAMED_STEP(name, Step)                               \
  extern "C" __global__ void kiln_step_##name(Step step, i64 n) { \
    await_earlier_work();                                         \
    const i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x;     \
    if (i < n) step(i);                                           \
  }

/// For a step that takes a team for each row of a matrix: see algebra/building.hpp.
#define KILN_NAMED_ROW_STEP(name, Step)                                               \
  extern "C" __global__ void kiln_step_##name(Step step, i64 rows, int lanes) {       \
    await_earlier_work();                                                             \
    const i64 i = (i64(blockIdx.x) * blockDim.x + threadIdx.x) >> (__ffs(lanes) - 1); \
    if (i < rows) step(i, RowTeam(lanes));                                            \
  }

#define KILN_STEP(Step) KILN_NAMED_STEP(Step, Step)
#define KILN_ROW_STEP(Step) KILN_NAMED_ROW_STEP(Step, Step)
#define KILN_TYPED_STEP(Step) \
  KILN_NAMED_STEP(Step##_f32, Step<f32>) KILN_NAMED_STEP(Step##_f64, Step<f64>)
#define KILN_TYPED_ROW_STEP(Step) \
  KILN_NAMED_ROW_STEP(Step##_f32, Step<f32>) KILN_NAMED_ROW_STEP(Step##_f64, Step<f64>)

namespace kiln::skeleton {

KILN_STEP(Fill)
KILN_STEP(SetBytes)
KILN_STEP(SetTwoRanges)
KILN_STEP(Permute)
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
KILN_STEP(EndIteration)
KILN_STEP(AdvanceLanczos)
KILN_TYPED_STEP(KeepDirection)

// Sparse algebra
KILN_ROW_STEP(FindUnsorted)
KILN_STEP(FindLongestRow)
KILN_STEP(ComparePatterns)
KILN_STEP(SampleWays)
KILN_STEP(CollapseRuns)
KILN_STEP(ExpandRuns)
KILN_ROW_STEP(GatherRuns)
KILN_ROW_STEP(ListRows)
KILN_TYPED_STEP(GatherTransposed)
KILN_STEP(OffsetsOfSorted)
KILN_TYPED_STEP(ConvertToDouble)
KILN_TYPED_STEP(ConvertFromDouble)
KILN_TYPED_ROW_STEP(ScaleLines)
KILN_TYPED_ROW_STEP(AddRows)

// Matrices across ranks
KILN_STEP(MoveItems)
KILN_STEP(FoldCounts)
KILN_STEP(MapPlaces)
KILN_STEP(LookUpPlaces)
KILN_ROW_STEP(SelectRows)
KILN_STEP(MergeOffsets)
KILN_STEP(MarkColumns)
KILN_STEP(CountOwnColumns)
KILN_TYPED_ROW_STEP(PartRows)
KILN_STEP(NumberBorderRows)
KILN_ROW_STEP(JoinRows)
KILN_TYPED_STEP(AddBorderPart)
KILN_TYPED_STEP(PartValues)
KILN_TYPED_STEP(AddBorderSums)

// Preconditioners
KILN_STEP(TakeDiagonal)
KILN_ROW_STEP(FindLargestEntries)
KILN_STEP(SampleNodes)
KILN_STEP(GroupRows)
KILN_TYPED_STEP(TakeColumn)
KILN_STEP(InvertBlocks)
KILN_TYPED_STEP(MultiplyBlocks)
KILN_STEP(FindDiagonal)

// Multigrid
KILN_ROW_STEP(DecoupleConstraints)
KILN_ROW_STEP(CoarsenMagnitudes)
KILN_STEP(InvertRoots)
KILN_ROW_STEP(FindSmootherWeights)
KILN_ROW_STEP(FindStrong)
KILN_ROW_STEP(ContestPoints)
KILN_ROW_STEP(SettlePoints)
KILN_ROW_STEP(ClassifyLinks)
KILN_ROW_STEP(ListLinks)
KILN_ROW_STEP(TruncateWeights)
KILN_ROW_STEP(SumNodeColumns)
KILN_STEP(SampleEvenRows)
KILN_STEP(CompareWithMirror)
KILN_ROW_STEP(WeighNodes)
KILN_ROW_STEP(SpreadKeys)
KILN_ROW_STEP(SettleNodes)
KILN_STEP(FlagSeeds)
KILN_ROW_STEP(JoinAggregates)
KILN_ROW_STEP(ListInAggregates)
KILN_ROW_STEP(OrthonormaliseModes)
KILN_ROW_STEP(MarkStrongCouplings)
KILN_ROW_STEP(FilterJacobi)
KILN_ROW_STEP(DampJacobi)
KILN_ROW_STEP(PowerStep)
KILN_STEP(SetConstantModes)

}  // namespace kiln::skeleton
