// Fetches the elements of x that a vector of column indices names.
#pragma once

#ifdef __AVX512F__
#include <immintrin.h>
#endif

#include <utility>

#include "families/spmv/tuning.hpp"
#include "kernels/cpu/pack.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

constexpr int loaded_vector_bytes = lesser(vector_bytes, tuning::cpu_loaded_vector_bytes);

template <int Lanes>
constexpr auto each_lane = std::make_integer_sequence<int, Lanes>{};

/// Lane k of the result is lane First + k * Step of `a` followed by `b`.
template <int First, int Step, class V, int... Lane>
KILN_FN auto pick(V a, V b, std::integer_sequence<int, Lane...>) {
  return __builtin_shufflevector(a, b, (First + Lane * Step)...);
}

template <int Lanes, class V>
KILN_FN auto sum_of_lanes(V v) {
  constexpr int half = Lanes / 2;
  if constexpr (half == 1) return v[0] + v[1];
  else
    return sum_of_lanes<half>(pick<0, 1>(v, v, each_lane<half>) +
                              pick<half, 1>(v, v, each_lane<half>));
}

/// x[at[0]], x[at[Stride]], ... by a load each.
template <int Stride, class T, class Index, int... Lane>
KILN_FN auto load_each(const T* x, const Index* at, std::integer_sequence<int, Lane...>) {
  return Vector<T, sizeof...(Lane)>{x[at[Lane * Stride]]...};
}

/// Asks for the part of a matrix's array that will be read soon.
template <class T>
KILN_FN void prefetch_ahead(const T* array) {
  prefetch(array + tuning::cpu_entries_ahead);
}

/// A vector of 64 bytes comes by the gather instruction, and a shorter one by separate loads.
template <class T, int Lanes>
struct Gather {
  using Values = Vector<T, Lanes>;
  const T* x;

  /// `terms[j]` gets x[at[0] + j], x[at[1] + j], ... Two doubles of a run take one load.
  template <int Run, class Index>
  KILN_FN void runs(const Index* at, Values (&terms)[Run]) const {
    constexpr int paired = Run >= 2 && sizeof(T) == 8 ? 2 : 0;
    if constexpr (paired > 0) {
      const Values low = pairs<Lanes / 2>(at);
      const Values high = pairs<Lanes / 2>(at + Lanes / 2);
      terms[0] = pick<0, 2>(low, high, each_lane<Lanes>);
      terms[1] = pick<1, 2>(low, high, each_lane<Lanes>);
    }
    KILN_UNROLL
    for (int j = paired; j < Run; ++j) terms[j] = singles(x + j, at);
  }

  /// Separate loads leave little room to wait even for L2, so their lines are brought to L1.
  static KILN_FN void prefetch_ahead(const auto* array) {
    if constexpr (sizeof(Values) == 64) skeleton::prefetch_ahead(array);
    else __builtin_prefetch(array + tuning::cpu_value_bytes_ahead_in_l1 / sizeof(T));
  }

 private:
  template <class Index>
  KILN_FN Values singles(const T* from, const Index* at) const {
#ifdef __AVX512F__
    if constexpr (sizeof(Values) == vector_bytes) return by_instruction(from, at);
#endif
    return load_each<1>(from, at, each_lane<Lanes>);
  }

  template <int Count, class Index>
  KILN_FN Vector<T, 2 * Count> pairs(const Index* at) const {
    if constexpr (Count == 1) return load_vector<Vector<T, 2>>(x + *at);
    else
      return pick<0, 1>(pairs<Count / 2>(at), pairs<Count / 2>(at + Count / 2),
                        each_lane<2 * Count>);
  }

#ifdef __AVX512F__
  template <class Index>
  static KILN_FN Values by_instruction(const T* from, const Index* at) {
    const auto stored = load_vector<Vector<Index, Lanes>>(at);
    if constexpr (sizeof(T) == 8) {
      __m256i columns;
      if constexpr (sizeof(Index) == 2) columns = _mm256_cvtepu16_epi32(__m128i(stored));
      else columns = __m256i(stored);
      return _mm512_mask_i32gather_pd(Values{}, 0xff, columns, from, 8);
    } else {
      __m512i columns;
      if constexpr (sizeof(Index) == 2)
        columns = _mm512_maskz_cvtepu16_epi32(0xffff, __m256i(stored));
      else columns = __m512i(stored);
      return _mm512_mask_i32gather_ps(Values{}, 0xffff, columns, from, 4);
    }
  }
#endif
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
