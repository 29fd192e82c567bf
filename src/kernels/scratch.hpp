// The scratch that several skeletons use. The host sizes it, and the kernels find their way in it,
// through the same structs.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Room for so many states, which keeps what follows aligned.
KILN_SHARED_FN u64 states_bytes(i64 count, int state_bytes) {
  return divide_up(count * state_bytes, 16) * 16;
}

/// In `Launch::scratch`: a partial total for each chunk of the CPU.
KILN_SHARED_FN u64 chunk_totals_bytes(int state_bytes) {
  return states_bytes(tuning::cpu_chunks, state_bytes);
}

/// In `Launch::counters`: a partial total for each block of a GPU, then `extra` ones. See
/// kernels/cuda/totals.cuh.
struct PostedTotals {
  u32 blocks;
  u32 extra = 0;
  u64 at = 0;  ///< The bytes before them.

  KILN_SHARED_FN u32 count() const { return blocks + extra; }
  KILN_SHARED_FN u64 end(int state_bytes) const {
    return at + 8 * divide_up(state_bytes, 4) * count();
  }
  KILN_FN u64* slots(const Launch& launch) const {
    return reinterpret_cast<u64*>(launch.counters + at / sizeof(u32));
  }
};

/// Among the counters: see kernels/cuda/grid_barrier.cuh.
struct BarrierCounts {
  u32 arrivals;
  u32 departures;
};

/// The words of `Launch::status`: see kernels/cuda/look_back.cuh. After the head, there is a slot
/// for each tile; and unless the tiles are few, for each whole group and each whole span.
struct StatusLayout {
  u32 tiles;
  int state_bytes;

  static constexpr int head = 4;  ///< A whole sector, so that no slot of four words lies in two.

  KILN_SHARED_FN bool is_flat() const {
    return tiles <= (state_bytes <= 8 ? tuning::flat_tiles : tuning::flat_wide_tiles);
  }
  KILN_SHARED_FN u32 words_per_slot() const { return (state_bytes + 3) / 4; }
  KILN_SHARED_FN u32 group_slot(u32 group) const { return tiles + group; }
  KILN_SHARED_FN u32 span_slot(u32 span) const { return tiles + tiles / 32 + span; }
  KILN_SHARED_FN u64 slot_words() const {
    return u64(is_flat() ? tiles : span_slot(tiles / 1024)) * words_per_slot();
  }
  KILN_SHARED_FN u64 bytes() const { return 8 * (head + slot_words()); }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
