// Folds down the columns of an array. A thread takes a piece of a strip of columns row by row, with
// a total for each column. The pieces follow from the shape alone, so a result has the same bits at
// any thread count.
#pragma once

#include "families/columns/tuning.hpp"
#include "families/segments/row.hpp"
#include "kernels/cpu/columns.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// `Launch::grain` is the number of pieces. The scratch has a total for each piece of each column.
template <class Given>
inline void columns(const Launch& launch, Given operands) {
  using Row = Segmented<Given>;
  using Fold = typename Row::Fold;
  constexpr i64 strip = tuning::cpu_strip;
  operands.resolve();
  const Width cuts = operands.template own<0>();
  const i64 pieces = launch.grain;
  const i64 strips = divide_up(cuts.width, strip);
  auto* partials = static_cast<typename Fold::State*>(launch.scratch);

  parallel_for(launch.threads, pieces * strips, [&](i64 work) {
    const Row row{operands};
    const i64 piece = work / strips;
    const i64 first = work % strips * strip;
    const i64 count = lesser(strip, cuts.width - first);
    Columns<typename Fold::State, strip> totals;
    for (i64 k = 0; k < count; ++k) totals.set(k, Fold::identity());
    const i64 end = cuts.count * (piece + 1) / pieces;
    for (i64 r = cuts.count * piece / pieces; r < end; ++r) {
      KILN_INDEPENDENT
      for (i64 k = 0; k < count; ++k) {
        const i64 i = r * cuts.width + first + k;
        totals.set(k, Fold::combine(totals[k], row.terms(Phase<0>{}, i, {first + k, i - r}, {},
                                                         row.inputs(i))));
      }
    }
    for (i64 k = 0; k < count; ++k) partials[piece * cuts.width + first + k] = totals[k];
  });

  parallel_for(launch.threads, strips, [&](i64 number) {
    const Row row{operands};
    for (i64 column = number * strip; column < lesser(cuts.width, (number + 1) * strip); ++column) {
      KILN_STAY_SCALAR;
      auto total = partials[column];
      for (i64 piece = 1; piece < pieces; ++piece) {
        KILN_STAY_SCALAR;
        total = Fold::combine(total, partials[piece * cuts.width + column]);
      }
      row.store_ends(column, row.ends({column, 0}, tuple(total), {}));
    }
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
