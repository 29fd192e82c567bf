// Stable stream compaction in one pass. A thread packs what its tile keeps into a buffer, waits for
// the count before the tile, and copies the buffer out. Earlier tiles have been read by then, so an
// output may be an input.
#pragma once

#include "kernels/cpu/look_back.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
inline void select(const Launch& launch, Row row) {
  constexpr int size = tile_size<Row>;
  row.resolve();
  LookBack<Sum, i64> chain(0);
  chain.run(launch.threads, divide_up(launch.n, size), [&](i64 tile) {
    alignas(line_bytes) typename Row::Out out[size];
    const i64 end = lesser(launch.n, (tile + 1) * size);
    int kept = 0;
    for (i64 first = tile * size; first < end; first += tuning::cpu_block) {
      kept += compact(row, first, int(lesser(end - first, i64(tuning::cpu_block))), out + kept);
    }
    store(row, chain.prefix(tile, kept), kept, out, launch.streaming);
  });
  *row.arg.count = chain.total();
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
