// The scratch of a sparse product, for the host that sizes it and the kernels that use it.
#pragma once

#include "families/spmv/layout.hpp"
#include "families/spmv/tuning.hpp"
#include "kernels/scratch.hpp"
#include "kernels/shape.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

struct ProductScratch {
  Partials partials;
  i64 pieces = 0;  ///< CPU: one sum for each `cpu_piece` entries of a matrix with split rows.

  /// Each tile of a matrix with split rows leaves one more total, for the split row that ends in
  /// it.
  static KILN_SHARED_FN ProductScratch of_gpu(const Csr& csr, i64 blocks) {
    return {{blocks, csr.has_split_rows ? csr.tile_count : 0}};
  }
  static KILN_SHARED_FN ProductScratch of_cpu(const Csr& csr, i64 entries) {
    return {{}, csr.has_split_rows ? entries / tuning::cpu_piece : 0};
  }

  KILN_SHARED_FN u64 pieces_at(int state_bytes) const { return partials.bytes(state_bytes); }
  KILN_SHARED_FN u64 bytes(int state_bytes) const {
    return pieces_at(state_bytes) + pieces * sizeof(f64);
  }

  /// A row whose fold does not commute keeps a term for each matrix row, before all the above.
  static KILN_SHARED_FN u64 terms_bytes(i64 rows, int state_bytes) {
    return Partials{rows}.bytes(state_bytes);
  }

  /// In `Launch::counters`, each of those tiles also has a relay: see cuda/csr_balanced.cuh.
  static constexpr int relays_at = Partials::counter_bytes;
  static constexpr int relay_bytes = 48;
  KILN_SHARED_FN u64 counter_bytes() const { return relays_at + partials.extra * relay_bytes; }
};

/// The shape of the pass that reduces those terms.
KILN_SHARED_FN Shape terms_shape(int state_bytes) { return {8, 0, 0, state_bytes, true, true}; }

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
