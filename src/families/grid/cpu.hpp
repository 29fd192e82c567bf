// A map whose elements know their row and column. The inner loop runs along one row, so whatever
// depends on the row alone is computed once, and loads along it vectorise.
#pragma once

#include "families/grid/row.hpp"
#include "kernels/cpu/block.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// For rows too short for a vector, such as pixels or points: with their width known, the loop
/// across them vectorises.
template <int Width, class Row>
KILN_FN void walk_narrow(const Row& row, i64 first, i64 last) {
  KILN_INDEPENDENT
  for (i64 segment = first; segment < last; ++segment) {
    const Segment at{segment, segment * Width};
    KILN_UNROLL
    for (int k = 0; k < Width; ++k)
      store_placed(row, at.start + k, at,
                   row.values(at.start + k, at, {}, row.inputs(at.start + k)));
  }
}

template <class Given>
inline void grid(const Launch& launch, Given operands) {
  constexpr int known = Given::Source::known_width;
  operands.resolve();
  const i64 width = operands.template own<0>().width;
  parallel_for(launch.threads, divide_up(launch.n, tuning::cpu_grid_tile), [&](i64 tile) {
    const Segmented<Given> row{operands};
    i64 begin = tile * tuning::cpu_grid_tile;
    const i64 end = lesser(launch.n, begin + tuning::cpu_grid_tile);
    if constexpr (known > 0) return walk_narrow<known>(row, begin / known, end / known);
    for (i64 segment = begin / width; begin < end; ++segment) {
      const Segment at{segment, segment * width};
      const i64 stop = lesser(end, at.start + width);
      KILN_INDEPENDENT
      for (i64 i = begin; i < stop; ++i)
        store_placed(row, i, at, row.values(i, at, {}, row.inputs(i)));
      begin = stop;
    }
  });
}

/// The same in rectangular tiles, for loads that run down the columns.
template <class Given>
inline void tiles(const Launch& launch, Given operands) {
  constexpr i64 rows = tuning::cpu_tile_rows;
  constexpr i64 columns = tuning::cpu_tile_columns;
  operands.resolve();
  const Width cuts = operands.template own<0>();
  const i64 across = divide_up(cuts.width, columns);
  parallel_for(launch.threads, divide_up(cuts.count, rows) * across, [&](i64 tile) {
    const Segmented<Given> row{operands};
    const i64 top = tile / across * rows;
    const i64 left = tile % across * columns;
    const i64 right = lesser(cuts.width, left + columns);
    for (i64 segment = top; segment < lesser(cuts.count, top + rows); ++segment) {
      const Segment at{segment, cuts[segment]};
      KILN_INDEPENDENT
      for (i64 i = at.start + left; i < at.start + right; ++i)
        store_placed(row, i, at, row.values(i, at, {}, row.inputs(i)));
    }
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
