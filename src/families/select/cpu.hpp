// Stable stream compaction in one pass. A thread packs what its tile keeps into a buffer, waits for
// the count before the tile, and copies the buffer out. Earlier tiles have been read by then, so an
// output may be an input.
#pragma once

#include "kernels/cpu/look_back.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
inline void select(const Launch& launch, Row row) {
  constexpr int size = tuning::cpu_tile(Row::shape.stored);
  row.resolve();
  LookBack<Add<i64>> chain(0);
  chain.run(launch.threads, divide_up(launch.n, size), [&](i64 tile) {
    alignas(line_bytes) typename Row::Out out[size];
    int kept = 0;
    each_block(row, tile * size, lesser(launch.n, (tile + 1) * size),
               [&](const auto& block, i64 first, int count) KILN_INLINE {
                 for (int k = 0; k < count; ++k) {
                   auto element =
                       block.element(first + k);  // If const, g++ 12 packs it into one word.
                   out[kept] = element.values;
                   kept += element.kept;
                 }
               });
    store(row, chain.prefix(tile, kept), kept, out, launch.streaming);
  });
  store_results(row, tuple(chain.total()));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
