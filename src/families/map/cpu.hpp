// Map. Elements go from load to store in registers; an output too large for the cache goes through
// a block in L1, and from there straight to memory.
#pragma once

#include "kernels/cpu/pack.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
inline void map_range(const Row& row, i64 begin, i64 end, bool streaming) {
  alignas(line_bytes) typename Row::Out staged[tuning::cpu_block];
  each_block(row, begin, end, [&](auto block, i64 first, int count) KILN_INLINE {
    if constexpr (Row::Out::size == 1) {
      auto*& output = get<Row::outputs_at>(block.operands);
      if (streaming) output = as_if_from<decltype(staged->value)>(staged, first);
    }
    each_element(block, first, count, [&](i64 group, int lane, auto element) KILN_INLINE {
      store_one(block, first + group + lane, element.values);
    });
    if (Row::Out::size == 1 && streaming) store(row, first, count, staged, true);
  });
  if (streaming) finish_streaming();
}

template <class Row>
inline void map(const Launch& launch, Row row) {
  row.resolve();
  run_ranges(launch, row,
             [&](i64 begin, i64 end) { map_range(row, begin, end, launch.streaming); });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
