// The exponential for a CPU with fused multiply-add, within about one unit in the last place.
//
// It is the commonest transcendental function in a kernel. Inlined and without a branch, it
// vectorises at any width, and takes no slow path for the masked scores of a softmax.
#pragma once

#include "kernels/target.hpp"

#ifndef __CUDACC__
namespace kiln::skeleton {
inline namespace KILN_TARGET {

KILN_FN f32 fused(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
KILN_FN f64 fused(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }

/// Taylor's terms from the `K`-th to the `Last`, over r^K. `factorial` is that of K.
template <int K, int Last, class T>
KILN_FN T exp_terms(T r, f64 factorial = 1) {
  if constexpr (K == Last) return T(1 / factorial);
  else return fused(exp_terms<K + 1, Last>(r, factorial * (K + 1)), r, T(1 / factorial));
}

/// 2^n exp(r), where a = n ln 2 + r. The constant ln 2 has two parts, as in Cody and Waite.
template <class T>
KILN_FN T exp_by_series(T a) {
  using Word = Unsigned<sizeof(T)>;
  constexpr bool is_wide = sizeof(T) == 8;
  constexpr int fraction_bits = is_wide ? 52 : 23;
  constexpr T lowest = is_wide ? -746 : -104;  // Beyond these two, the result is 0 or infinite.
  constexpr T highest = is_wide ? 710 : 89;
  constexpr f64 ln2 = 0.6931471805599453;  // NOLINT(modernize-use-std-numbers)
  constexpr T ln2_rest = is_wide ? T(2.3190468138462996e-17) : T(ln2 - T(ln2));
  // Adding this rounds to a whole number, and leaves that in the low bits.
  constexpr T rounding = 3 * T(Word(1) << (fraction_bits - 1));
  const auto two_to = [](Word n) KILN_INLINE {
    return bit_cast<T>((n << fraction_bits) + bit_cast<Word>(T(1)));
  };

  const T x = a < lowest ? 0 : a > highest ? highest : a;
  const T rounded = fused(x, T(1 / ln2), rounding);
  const T n = rounded - rounding;
  const T r = fused(n, -ln2_rest, fused(n, T(-ln2), x));
  // 2^n in two factors, since it may itself be out of range.
  const auto half = bit_cast<Word>(fused(n, T(0.5), rounding));
  const T scaled = exp_terms<0, is_wide ? 13 : 7>(r) * two_to(half);
  return a < lowest ? 0 : scaled * two_to(bit_cast<Word>(rounded) - half);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
#endif
