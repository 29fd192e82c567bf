// A row over a grid has the functions of one with segments (families/segments/row.hpp), and also:
//
// - `places(i, at, totals, shared...)`: for each output, the offset at which element i is stored.
// - `at_once`: how many elements a GPU thread takes.
// - `known_width`: the width, if it is short and compiled in; else 0.
// - `Index`: an unsigned type that holds twice the length.
#pragma once

#include "families/grid/tuning.hpp"
#include "families/segments/row.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row, class... O>
KILN_FN void store_placed(const Row& row, i64 i, Segment at, const Members<O...>& values) {
  const auto places = row.with_operands([&](const auto&... shared) KILN_INLINE {
    return Row::E::places(i, at, typename Row::Totals{}, shared...);
  });
  ((get<Row::outputs_at + O::index>(row.operands)[get<O::index>(places)] = get<O::index>(values)),
   ...);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
