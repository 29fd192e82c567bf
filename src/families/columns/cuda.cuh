// Folds down the columns of an array. A block takes a piece of a strip of columns, several rows at
// a time, and each thread keeps to one column. If a strip has several pieces, a second launch folds
// their totals in the same way.
//
// Which thread takes an element depends on the shape and the grid alone, so the bits are the same
// on every run.
#pragma once

#include "families/columns/tuning.hpp"
#include "families/segments/row.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The total of `term(r)` for r = first, first + step and so on, below `end`.
template <class Fold, class Term>
KILN_FN typename Fold::State fold_down(i64 first, i64 step, i64 end, Term term) {
  constexpr int count = tuning::columns_at_once;
  auto total = Fold::identity();
  _Pragma("unroll 1")
  for (; first + (count - 1) * step < end; first += count * step) {
    typename Fold::State terms[count];
    KILN_UNROLL
    for (int k = 0; k < count; ++k) terms[k] = term(first + k * step);
    total = Fold::combine(total, fold_pairwise<Fold, count>(terms));
  }
  _Pragma("unroll 1")
  for (; first < end; first += step) total = Fold::combine(total, term(first));
  return total;
}

/// Gives the threads of the block's first row the totals of their columns. All threads call.
template <class Fold>
KILN_FN typename Fold::State fold_block_rows(typename Fold::State total, int strip, int rows) {
  __shared__ typename Fold::State totals[tuning::columns_threads];
  const int own = threadIdx.x / strip;
  for (int half = (rows + 1) / 2; rows > 1; rows = half, half = (half + 1) / 2) {
    if (own >= half && own < rows) totals[threadIdx.x] = total;
    __syncthreads();
    if (own + half < rows) total = Fold::combine(total, totals[threadIdx.x + half * strip]);
  }
  return total;
}

/// `Launch::grain` is the number of pieces.
template <class Given>
KILN_FN void columns(const Launch& launch, Given operands) {
  using Row = Segmented<Given>;
  using Fold = typename Row::Fold;
  await_earlier_work();
  operands.resolve();
  const Row row{operands};
  const auto [width, height] = row.cuts();
  const int strip = tuning::gpu_strip(width);
  const int rows = tuning::columns_threads / strip;
  const int pieces = launch.stage == 0 ? launch.grain : 1;
  const int piece = blockIdx.x % pieces;
  const i64 column = i64(blockIdx.x / pieces) * strip + threadIdx.x % strip;
  const int own = threadIdx.x / strip;
  const bool takes_part = own < rows && column < width;
  auto* partials = static_cast<typename Fold::State*>(launch.scratch);

  auto total = Fold::identity();
  if (takes_part && launch.stage == 0) {
    total = fold_down<Fold>(piece * rows + own, i64(pieces) * rows, height, [&](i64 r) {
      const i64 i = r * width + column;
      return row.terms(Phase<0>{}, i, {column, i - r}, {}, row.inputs(i));
    });
  } else if (takes_part) {
    total = fold_down<Fold>(own, rows, launch.grain,
                            [&](i64 r) { return partials[r * width + column]; });
  }
  total = fold_block_rows<Fold>(total, strip, rows);
  if (own != 0 || !takes_part) return;
  if (pieces > 1) partials[piece * width + column] = total;
  else row.store_ends(column, row.ends({column, 0}, tuple(total), {}));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
