// What the kernels of a top-k receive: see host/top_k.cpp.
#pragma once

#include "families/sort/key.hpp"
#include "families/top_k/tuning.hpp"
#include "kernels/scratch.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

constexpr int selection_bins = 1 << tuning::selection_digit_bits;

/// Zero before and after each selection.
struct SelectionCounts {
  unsigned long long keys[divide_up(64, tuning::selection_digit_bits)][selection_bins];
  BarrierCounts barrier;
};

/// The keys that are better than the last bin that is kept, and those in that bin.
struct Kept {
  u64 better;
  u64 in_bin;
};

/// Lists the k best keys, in the order that they had. Any further room gets the next best, or keys
/// of the last rank with the index n.
struct TopKJob {
  const void* keys;
  void* chunk_ranks;  ///< For each chunk, the least rank in it.
  const i64* chunks;  ///< GPU: if set, only these are looked at. Their numbers rise.
  void* kept_keys;
  i64* kept_indices;
  void* scratch;  ///< GPU: 8 bytes for each block. CPU: `candidates` ranks.
  SelectionCounts* counts;
  i64 n;
  i64 candidates;  ///< The keys that may be looked at.
  i64 share;       ///< GPU: those of one block.
  i64 k;
  i64 room;
  u64 flip;
  i32 chunk_shift;
  i32 threads;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
