// The scratch that several skeletons use. The host sizes it, and the kernels find their way in it,
// through the same structs.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A partial total for each block of a GPU, then `extra` ones; or one for each chunk of the CPU.
struct Partials {
  i64 blocks = tuning::cpu_chunks;
  i64 extra = 0;

  /// Of `Launch::counters`: the count of the blocks that have arrived, and padding.
  static constexpr int counter_bytes = 16;

  KILN_SHARED_FN i64 count() const { return blocks + extra; }
  KILN_SHARED_FN u64 bytes(int state_bytes) const {
    return divide_up(count() * state_bytes, 16) * 16;
  }
};

/// The words of `Launch::status`: see kernels/cuda/look_back.cuh. After the head, there is a slot
/// for each tile, each whole group and each whole span.
struct StatusLayout {
  u32 tiles;
  int state_bytes;

  static constexpr int head = 2;

  KILN_SHARED_FN u32 words_per_slot() const { return (state_bytes + 3) / 4; }
  KILN_SHARED_FN u32 group_slot(u32 group) const { return tiles + group; }
  KILN_SHARED_FN u32 span_slot(u32 span) const { return tiles + tiles / 32 + span; }
  KILN_SHARED_FN u64 slot_words() const { return u64(span_slot(tiles / 1024)) * words_per_slot(); }
  KILN_SHARED_FN u64 bytes() const { return 8 * (head + slot_words()); }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
