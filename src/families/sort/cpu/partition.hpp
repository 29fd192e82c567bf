// Parts signed numbers around a pivot, in place and a vector at a time. It takes AVX2 or AVX-512.
#pragma once

#include <immintrin.h>

#include "families/sort/tuning.hpp"
#include "kernels/cpu/pack.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// For each set of `Lanes` lanes: the others and then those, each as the `Parts` places of its
/// 32-bit halves or of itself, a byte to a place.
template <int Lanes, int Parts>
struct SplitOrders {
  u64 of[1 << Lanes] = {};

  constexpr SplitOrders() {
    for (int set = 0; set < 1 << Lanes; ++set) {
      int next = 0;
      for (int is_in = 0; is_in < 2; ++is_in) {
        for (int part = 0; part < Lanes * Parts; ++part) {
          if ((set >> part / Parts & 1) == is_in) of[set] |= u64(part) << 8 * next++;
        }
      }
    }
  }
};
template <int Lanes, int Parts>
constexpr SplitOrders<Lanes, Parts> split_orders;

template <class S>
struct Split {
  Vector<S> keys;
  i64 below;  ///< How many are at the start.
};

template <class S>
KILN_FN Split<S> split(Vector<S> keys, Vector<S> ranks, Vector<S> pivot) {
  using V = Vector<S>;
#ifdef __AVX512F__
  if constexpr (sizeof(S) == 4) {
    const __mmask16 below = _mm512_cmple_epi32_mask(__m512i(ranks), __m512i(pivot));
    const auto low = V(_mm512_maskz_compress_epi32(below, __m512i(keys)));
    const auto high = V(_mm512_maskz_compress_epi32(_knot_mask16(below), __m512i(keys)));
    return {low | __builtin_shufflevector(high, high, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3,
                                          2, 1, 0),
            __builtin_popcountl(_cvtmask16_u32(below))};
  } else {
    const u32 above = _mm512_cmpgt_epi64_mask(__m512i(ranks), __m512i(pivot));
    const __m512i order =
        _mm512_maskz_cvtepu8_epi64(0xff, _mm_loadu_si64(&split_orders<8, 1>.of[above]));
    return {V(_mm512_maskz_permutexvar_epi64(0xff, order, __m512i(keys))),
            8 - __builtin_popcountl(above)};
  }
#else
  const u32 above = sizeof(S) == 4 ? _mm256_movemask_ps(__m256(ranks > pivot))
                                   : _mm256_movemask_pd(__m256d(ranks > pivot));
  const u64* order = &split_orders<32 / sizeof(S), sizeof(S) / 4>.of[above];
  return {
      V(_mm256_permutevar8x32_epi32(__m256i(keys), _mm256_cvtepu8_epi32(_mm_loadu_si64(order)))),
      i64(32 / sizeof(S)) - __builtin_popcountl(above)};
#endif
}

/// Gives the number of keys whose rank, key ^ `to_rank`, is at most the pivot. A block from each
/// end waits aside, and the next is read from the end with less room. So both ends have room for
/// whole vectors.
template <class S>
KILN_BULKY_FN i64 partition(S* keys, i64 n, S to_rank, S pivot) {
  using V = Vector<S>;
  constexpr int lanes = sizeof(V) / sizeof(S);
  constexpr int block = tuning::cpu_partition_vectors;
  constexpr int size = block * lanes;
  S* low = keys;
  i64 unplaced = n;
  const auto place = [&](V vector) KILN_INLINE {
    const Split<S> parts = split<S>(vector, vector ^ to_rank, V{} + pivot);
    unplaced -= lanes;
    store_vector(low, parts.keys);
    store_vector(low + unplaced, parts.keys);
    low += parts.below;
  };
  V aside[2 * block];
  KILN_UNROLL
  for (int k = 0; k < block; ++k) {
    aside[k] = load_vector<V>(keys + k * lanes);
    aside[block + k] = load_vector<V>(keys + n - size + k * lanes);
  }
  const S* next = keys + size;
  const S* end = keys + n - size;
  for (u64 odd = u64(n) % size / lanes; odd > 0; --odd, next += lanes) place(load_vector<V>(next));
  for (u64 odd = u64(n) % lanes; odd > 0; --odd) {
    const S key = *next++;
    *low = low[--unplaced] = key;
    low += (key ^ to_rank) <= pivot;
  }
  while (next < end) {
    const bool from_low = next - low <= size;
    const S* from = from_low ? next : end - size;
    const S* later = from + (from_low ? 8 : -8) * size;
    next += from_low ? size : 0;
    end -= from_low ? 0 : size;
    V vectors[block];
    KILN_UNROLL
    for (int k = 0; k < block; ++k) {
      vectors[k] = load_vector<V>(from + k * lanes);
      if (k * sizeof(V) % line_bytes == 0) __builtin_prefetch(later + k * lanes);
    }
    KILN_UNROLL
    for (const V vector : vectors) place(vector);
  }
  KILN_UNROLL
  for (const V vector : aside) place(vector);
  return low - keys;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
