// The scratch of a sparse product, for the host that sizes it and the kernels that use it.
#pragma once

#include "families/spmv/layout.hpp"
#include "families/spmv/tuning.hpp"
#include "kernels/scratch.hpp"
#include "kernels/shape.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A row whose fold does not commute keeps a term for each matrix row at the start of
/// `Launch::scratch`. Then a GPU keeps the elements of x at the popular columns. The CPU keeps the
/// totals of its chunks, and one sum for each `cpu_piece` entries of a matrix with split rows.
KILN_SHARED_FN u64 cpu_product_bytes(const Csr& csr, i64 entries, int state_bytes) {
  const i64 pieces = csr.has_split_rows ? entries / tuning::cpu_piece : 0;
  return chunk_totals_bytes(state_bytes) + pieces * sizeof(f64);
}

/// In `Launch::counters`, each tile of a matrix with split rows has a relay: see
/// cuda/csr_balanced.cuh.
constexpr int relay_bytes = 48;

/// The totals follow. Each of those tiles posts one more, for the split row that ends in it.
KILN_SHARED_FN PostedTotals product_totals(const Csr& csr, u32 blocks) {
  const u32 tiles = csr.has_split_rows ? csr.tile_count : 0;
  return {blocks, tiles, u64(tiles) * relay_bytes};
}

/// How many popular columns fit a block's shared memory, beside its tiles and the totals.
KILN_SHARED_FN int popular_room(int shared_bytes, int value_bytes) {
  constexpr int totals_bytes = 4096;
  return (shared_bytes - totals_bytes -
          tuning::popular_groups * tuning::tile_shared_bytes(value_bytes)) /
         value_bytes;
}

/// The shape of the pass that reduces those terms.
KILN_SHARED_FN Shape terms_shape(int state_bytes) { return {8, 0, 0, state_bytes, true, true}; }

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
