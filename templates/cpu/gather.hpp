// The vector loads of a sparse product. A lane that is switched off reads nothing and adds nothing.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "cpu/pack.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A lane at a time: for the baseline, and for hacks narrower than a vector.
template <class T, int Lanes>
struct Gather {
  using Values = Vector<T, Lanes>;
  using Indices = Vector<i32, Lanes>;

  static KILN_FN Indices widen(const u16* from) {
    return __builtin_convertvector(load_vector<Vector<u16, Lanes>>(from), Indices);
  }

  /// x[at] in the lanes where k < lengths, and 0 in the others.
  static KILN_FN Values gather(const T* x, Indices at, i32 k, Indices lengths) {
    Values values{};
    for (int lane = 0; lane < Lanes; ++lane) values[lane] = k < lengths[lane] ? x[at[lane]] : T(0);
    return values;
  }
};

#if defined(__AVX512F__)
template <>
struct Gather<f64, 8> {
  using Indices = Vector<i32, 8>;
  static KILN_FN Indices widen(const u16* from) {
    return Indices(_mm256_cvtepu16_epi32(load_vector<__m128i>(from)));
  }
  static KILN_FN Vector<f64> gather(const f64* x, Indices at, i32 k, Indices lengths) {
    const __mmask8 on = _mm256_cmplt_epi32_mask(_mm256_set1_epi32(k), __m256i(lengths));
    return _mm512_mask_i32gather_pd(__m512d{}, on, __m256i(at), x, 8);
  }
};

template <>
struct Gather<f32, 16> {
  using Indices = Vector<i32, 16>;
  static KILN_FN Indices widen(const u16* from) {
    return Indices(_mm512_maskz_cvtepu16_epi32(0xffff, load_vector<__m256i>(from)));
  }
  static KILN_FN Vector<f32> gather(const f32* x, Indices at, i32 k, Indices lengths) {
    const __mmask16 on = _mm512_cmplt_epi32_mask(_mm512_set1_epi32(k), __m512i(lengths));
    return _mm512_mask_i32gather_ps(__m512{}, on, __m512i(at), x, 4);
  }
};
#elif defined(__AVX2__)
template <>
struct Gather<f64, 4> {
  using Indices = Vector<i32, 4>;
  static KILN_FN Indices widen(const u16* from) {
    return Indices(_mm_cvtepu16_epi32(_mm_loadu_si64(from)));
  }
  static KILN_FN Vector<f64> gather(const f64* x, Indices at, i32 k, Indices lengths) {
    const __m256i on = _mm256_cvtepi32_epi64(__m128i(k < lengths));
    return _mm256_mask_i32gather_pd(__m256d{}, x, __m128i(at), __m256d(on), 8);
  }
};

template <>
struct Gather<f32, 8> {
  using Indices = Vector<i32, 8>;
  static KILN_FN Indices widen(const u16* from) {
    return Indices(_mm256_cvtepu16_epi32(load_vector<__m128i>(from)));
  }
  static KILN_FN Vector<f32> gather(const f32* x, Indices at, i32 k, Indices lengths) {
    return _mm256_mask_i32gather_ps(__m256{}, x, __m256i(at), __m256(k < lengths), 4);
  }
};
#endif

template <class T, int MostLanes = 64>
struct Simd : Gather<T, lesser(MostLanes, int(vector_bytes / sizeof(T)))> {
  static constexpr int lanes = lesser(MostLanes, int(vector_bytes / sizeof(T)));
  using Values = Vector<T, lanes>;
  using Indices = Vector<i32, lanes>;

  static KILN_FN Indices indices(const i32* from) { return load_vector<Indices>(from); }
  static KILN_FN Indices indices(const u16* from) { return Simd::widen(from); }

  /// Like `gather`, for an x of `size` elements. Neighbouring rows of a mesh have neighbouring
  /// columns: if all lanes fall within two vectors' worth of x, two loads and a shuffle cost far
  /// less.
  static KILN_FN Values gather_near(const T* x, [[maybe_unused]] i64 size, Indices at, i32 k,
                                    Indices lengths) {
#ifdef __AVX512F__
    if constexpr (sizeof(Values) == vector_bytes) {
      const i32 start = greater(at[0] - 2, 0);
      const Indices offsets = at - start;
      if (start + i64(2 * lanes) <= size) {
        const auto low = load_vector<Values>(x + start);
        const auto high = load_vector<Values>(x + start + lanes);
        if constexpr (lanes == 8) {
          const __mmask8 on = _mm256_cmplt_epi32_mask(_mm256_set1_epi32(k), __m256i(lengths));
          if (_mm256_mask_cmpge_epu32_mask(on, __m256i(offsets), _mm256_set1_epi32(2 * lanes)) ==
              0) {
            return _mm512_maskz_permutex2var_pd(
                on, low, _mm512_maskz_cvtepu32_epi64(on, __m256i(offsets)), high);
          }
        } else {
          const __mmask16 on = _mm512_cmplt_epi32_mask(_mm512_set1_epi32(k), __m512i(lengths));
          if (_mm512_mask_cmpge_epu32_mask(on, __m512i(offsets), _mm512_set1_epi32(2 * lanes)) ==
              0) {
            return _mm512_maskz_permutex2var_ps(on, low, __m512i(offsets), high);
          }
        }
      }
    }
#endif
    return Simd::gather(x, at, k, lengths);
  }

  static KILN_FN T sum(Values values) {
    KILN_UNROLL
    for (int half = lanes / 2; half > 0; half /= 2) {
      KILN_UNROLL
      for (int lane = 0; lane < half; ++lane) values[lane] += values[lane + half];
    }
    return values[0];
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
