// Where segments start within a tile: a bit for each place, in shared memory.
#pragma once

#include "families/segmented_sort/tuning.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The tile's first place must be a head, and so must the place after its last.
class Heads {
  static constexpr int groups = tuning::segment_sort_tile / 1024 + 1;

 public:
  KILN_FN void clear() {
    if (threadIdx.x < 32 * groups) words_[threadIdx.x] = 0;
  }
  KILN_FN void set(int place) { atomicOr(&words_[place / 32], 1U << place % 32); }

  /// Comes between a barrier after the last `set`, and one before the first question.
  KILN_FN void index() {
    if (warp_id() >= groups) return;
    const u32 used = __ballot_sync(all_lanes, words_[threadIdx.x] != 0);
    if (lane_id() == 0) used_words_[warp_id()] = used;
  }

  /// The heads among the 32 places from this one on.
  KILN_FN u32 from(int place) const {
    return __funnelshift_r(words_[place / 32], words_[place / 32 + 1], place);
  }

  /// The last head at or before the place.
  KILN_FN int begin_of(int place) const {
    int word = place / 32;
    u32 bits = words_[word] & all_lanes >> (31 - place % 32);
    if (bits == 0) {
      int group = word / 32;
      u32 used = used_words_[group] & ((1U << word % 32) - 1);
      while (used == 0) used = used_words_[--group];
      word = 32 * group + 31 - __clz(used);
      bits = words_[word];
    }
    return 32 * word + 31 - __clz(bits);
  }

  /// The first head after the place.
  KILN_FN int end_of(int place) const {
    int word = place / 32;
    u32 bits = words_[word] & ~1U << place % 32;
    if (bits == 0) {
      int group = word / 32;
      u32 used = used_words_[group] & ~1U << word % 32;
      while (used == 0) used = used_words_[++group];
      word = 32 * group + __ffs(used) - 1;
      bits = words_[word];
    }
    return 32 * word + __ffs(bits) - 1;
  }

 private:
  u32 words_[32 * groups];
  u32 used_words_[groups];
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
