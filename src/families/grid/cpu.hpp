// A map whose elements know their row and column. The inner loop runs along one row, so whatever
// depends on the row alone is computed once, and loads along it vectorise.
#pragma once

#include "families/grid/row.hpp"
#include "kernels/cpu/block.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Given>
inline void grid(const Launch& launch, Given operands) {
  operands.resolve();
  const i64 width = operands.template own<0>().width;
  parallel_for(launch.threads, divide_up(launch.n, tuning::cpu_grid_tile), [&](i64 tile) {
    const Segmented<Given> row{operands};
    i64 begin = tile * tuning::cpu_grid_tile;
    const i64 end = lesser(launch.n, begin + tuning::cpu_grid_tile);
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

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
