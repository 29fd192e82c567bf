// The small loops of a top-k. See runtime/step.hpp.
#pragma once

#include "families/sort/key.hpp"

namespace kiln::skeleton {

/// Lists the keys of some chunks, or of all, as ranks with their indices. Places past the last key
/// get the last rank, and come last.
struct RankCandidates {
  static constexpr const char* name = "step_RankCandidates";
  const void* keys;
  const i64* chunks;
  void* ranks;
  i64* indices;
  i64 n;
  u64 flip;
  int chunk_shift;
  bool wide;
  bool is_float;

  KILN_FN void operator()(i64 k) const {
    const i64 i =
        chunks ? chunks[k >> chunk_shift] << chunk_shift | (k & ((1 << chunk_shift) - 1)) : k;
    indices[k] = i;
    if (wide) put<f64>(k, i);
    else put<f32>(k, i);
  }

  template <class Float>
  KILN_FN void put(i64 k, i64 i) const {
    using B = Bits<Float>;
    const B* from = static_cast<const B*>(keys);
    static_cast<B*>(ranks)[k] = i >= n     ? ~B(0)
                                : is_float ? rank_of<Float>(from[i], B(flip))
                                           : rank_of<B>(from[i], B(flip));
  }
};

}  // namespace kiln::skeleton
