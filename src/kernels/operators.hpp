// The table's operators and functions, under their NumPy names. None of them can trap: integers
// wrap, a zero divisor gives zero, a long shift moves all bits out, and conversions
// saturate. Each rounds once: kernels are compiled without contraction.
#pragma once

#include "kernels/exp.hpp"
#include "kernels/half.hpp"
#include "kernels/philox.hpp"
#include "kernels/vector_maths.hpp"

#ifdef __CUDACC__
#define KILN_LIBM(name) ::name
#else
#define KILN_LIBM(name) __builtin_##name
#endif

// clang-format off
#define KILN_UNARY_LIBM(name, c_name)                          \
  KILN_FN f32 name(f32 a) { return KILN_LIBM(c_name##f)(a); }  \
  KILN_FN f64 name(f64 a) { return KILN_LIBM(c_name)(a); }
#define KILN_BINARY_LIBM(name, c_name)                                   \
  KILN_FN f32 name(f32 a, f32 b) { return KILN_LIBM(c_name##f)(a, b); }  \
  KILN_FN f64 name(f64 a, f64 b) { return KILN_LIBM(c_name)(a, b); }

#ifdef __CUDACC__
#define KILN_UNARY_MATHS KILN_UNARY_LIBM
#define KILN_BINARY_MATHS KILN_BINARY_LIBM
#else
// These get names that the compiler does not know. g++ would turn pow(x, 0.5) into sqrt(x) where it
// vectorises, and the two differ at -0 and -inf. clang cannot be told of vector forms.
#if defined(KILN_HAS_LIBMVEC) && !defined(__clang__)
#define KILN_DECLARE_LIBM(T, c_name, ...) \
  extern "C" [[gnu::const, gnu::simd("notinbranch")]] T KILN_OWN_LIBM(c_name)(__VA_ARGS__) noexcept;
#else
#define KILN_DECLARE_LIBM(T, c_name, ...) \
  extern "C" [[gnu::const]] T KILN_OWN_LIBM(c_name)(__VA_ARGS__) noexcept __asm__(#c_name);
#endif
#define KILN_UNARY_MATHS(name, c_name)                               \
  KILN_DECLARE_LIBM(f32, c_name##f, f32) KILN_DECLARE_LIBM(f64, c_name, f64)   \
  KILN_FN f32 name(f32 a) { return KILN_OWN_LIBM(c_name##f)(a); }    \
  KILN_FN f64 name(f64 a) { return KILN_OWN_LIBM(c_name)(a); }
#define KILN_BINARY_MATHS(name, c_name)                                        \
  KILN_DECLARE_LIBM(f32, c_name##f, f32, f32) KILN_DECLARE_LIBM(f64, c_name, f64, f64)   \
  KILN_FN f32 name(f32 a, f32 b) { return KILN_OWN_LIBM(c_name##f)(a, b); }    \
  KILN_FN f64 name(f64 a, f64 b) { return KILN_OWN_LIBM(c_name)(a, b); }
#endif
// clang-format on

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace op {

KILN_UNARY_LIBM(abs, fabs)
KILN_UNARY_LIBM(floor, floor)
KILN_UNARY_LIBM(ceil, ceil)
KILN_UNARY_LIBM(trunc, trunc)
KILN_UNARY_LIBM(rint, rint)
KILN_UNARY_LIBM(sqrt, sqrt)
KILN_UNARY_LIBM(log10, log10)
KILN_UNARY_LIBM(logb, logb)
KILN_BINARY_LIBM(copysign, copysign)
KILN_BINARY_LIBM(fmod, fmod)

KILN_FN f32 fma(f32 a, f32 b, f32 c) { return KILN_LIBM(fmaf)(a, b, c); }
KILN_FN f64 fma(f64 a, f64 b, f64 c) { return KILN_LIBM(fma)(a, b, c); }

/// The exponent is a whole number that fits an int.
KILN_FN f32 ldexp(f32 a, f32 exponent) { return KILN_LIBM(ldexpf)(a, int(exponent)); }
KILN_FN f64 ldexp(f64 a, f64 exponent) { return KILN_LIBM(ldexp)(a, int(exponent)); }

#if defined(__FMA__) && !defined(__CUDACC__)
KILN_FN f32 exp(f32 a) { return exp_by_series(a); }
KILN_FN f64 exp(f64 a) { return exp_by_series(a); }
#else
KILN_UNARY_LIBM(exp, exp)
#endif

KILN_UNARY_TRANSCENDENTALS(KILN_UNARY_MATHS)
KILN_BINARY_TRANSCENDENTALS(KILN_BINARY_MATHS)

template <class T>
KILN_FN T highest() {
  if constexpr (is_same<T, f32>) return bit_cast<f32>(0x7f800000U);
  else if constexpr (is_same<T, f64>) return bit_cast<f64>(0x7ff0000000000000UL);
  else return T(~u64(0) >> (64 - 8 * sizeof(T) + is_signed<T>));
}

template <class T>
KILN_FN T lowest() {
  if constexpr (is_float<T>) return -highest<T>();
  else return T(~Bits<T>(highest<T>()));
}

template <class T>
KILN_FN T quiet_nan() {
  return T(bit_cast<f32>(0x7fc00000U));
}

/// The type in which T is added and multiplied.
template <class T>
using Wrapping = Choose<is_float<T>, T, Bits<T>>;

// clang-format off
template <class T> KILN_FN T add(T a, T b) { return T(Wrapping<T>(a) + Wrapping<T>(b)); }
template <class T> KILN_FN T subtract(T a, T b) { return T(Wrapping<T>(a) - Wrapping<T>(b)); }
template <class T> KILN_FN T multiply(T a, T b) { return T(Wrapping<T>(a) * Wrapping<T>(b)); }
template <class T> KILN_FN T divide(T a, T b) { return a / b; }
template <class T> KILN_FN T negative(T a) { return T(-Wrapping<T>(a)); }
template <class T> KILN_FN T square(T a) { return multiply(a, a); }
template <class T> KILN_FN T abs(T a) { return is_signed<T> && i64(a) < 0 ? negative(a) : a; }

template <class T> KILN_FN bool isnan(T a) { return a != a; }
template <class T> KILN_FN bool isinf(T a) { return abs(a) == highest<T>(); }
template <class T> KILN_FN bool isfinite(T a) { return abs(a) < highest<T>(); }
template <class T> KILN_FN T minimum(T a, T b) { return ((a < b) | (a != a)) ? a : b; }
template <class T> KILN_FN T maximum(T a, T b) { return ((a > b) | (a != a)) ? a : b; }
template <class T> KILN_FN T clip(T a, T low, T high) { return minimum(maximum(a, low), high); }
template <class T> KILN_FN T sign(T a) { return a != a ? a : T(int(a > T(0)) - int(a != T(0) && !(a > T(0)))); }
template <class T> KILN_FN T rsqrt(T a) { return T(1) / sqrt(a); }

template <class T> KILN_FN bool equal(T a, T b) { return a == b; }
template <class T> KILN_FN bool not_equal(T a, T b) { return a != b; }
template <class T> KILN_FN bool less(T a, T b) { return a < b; }
template <class T> KILN_FN bool less_equal(T a, T b) { return a <= b; }
template <class T> KILN_FN bool greater(T a, T b) { return a > b; }
template <class T> KILN_FN bool greater_equal(T a, T b) { return a >= b; }
template <class T> KILN_FN T where(bool condition, T a, T b) { return condition ? a : b; }

template <class T> KILN_FN T bitwise_and(T a, T b) { return T(a & b); }
template <class T> KILN_FN T bitwise_or(T a, T b) { return T(a | b); }
template <class T> KILN_FN T bitwise_xor(T a, T b) { return T(a ^ b); }
template <class T> KILN_FN T invert(T a) { return T(~a); }
KILN_FN bool invert(bool a) { return !a; }
// clang-format on

/// A negative count is longer than any type, as in NumPy.
template <class T>
KILN_FN T left_shift(T a, T count) {
  return Bits<T>(count) < 8 * sizeof(T) ? T(Bits<T>(a) << count) : T(0);
}

template <class T>
KILN_FN T right_shift(T a, T count) {
  constexpr Bits<T> last = 8 * sizeof(T) - 1;
  if constexpr (is_signed<T>) return T(a >> lesser(Bits<T>(count), last));
  else return count <= last ? T(a >> count) : T(0);
}

template <class T>
KILN_FN T bitwise_count(T a) {
#ifdef __CUDACC__
  return T(__popcll(Unsigned<sizeof(T)>(a)));
#else
  return T(__builtin_popcountll(Unsigned<sizeof(T)>(a)));
#endif
}

template <class T>
KILN_FN T leading_zeros(T a) {
  const u64 bits = Unsigned<sizeof(T)>(a);
#ifdef __CUDACC__
  const int of_64 = __clzll(bits);
#else
  const int of_64 = bits == 0 ? 64 : __builtin_clzll(bits);
#endif
  return T(of_64 - (64 - 8 * int(sizeof(T))));
}

template <class T>
KILN_FN T trailing_zeros(T a) {
  return bitwise_count(T(~a & subtract(a, T(1))));
}

/// CUDA's a / b branches for each operand near the ends of the range, or a numerator of 0. No
/// load can then overlap it, and no reciprocal is shared. This takes the same steps, but scales
/// such a divisor. A quotient can differ in its last bit only if it, or a, is nearly subnormal.
template <class T>
KILN_FN T divide_without_branch(T a, T b) {
#ifdef __CUDACC__
  constexpr T far = sizeof(T) == 4 ? 0x1p96 : 0x1p960;
  const T scale = abs(b) > far ? T(0x1p-64) : abs(b) < 1 / far ? T(0x1p64) : T(1);
  b *= scale;
  a *= scale;
  T rough;
  if constexpr (sizeof(T) == 4) asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(rough) : "f"(b));
  else asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(b));
  const T error = fma(-b, rough, T(1));
  const T better = sizeof(T) == 4 ? rough : fma(rough, fma(error, error, error), rough);
  const T reciprocal = isnan(error) ? rough : fma(better, fma(-b, better, T(1)), better);
  const T near = a * reciprocal;
  const T corrected = fma(fma(-b, near, a), reciprocal, near);
  return (corrected < near) | (corrected > near) ? corrected : near;  // A NaN or a zero fails both.
#else
  return a / b;
#endif
}

template <class T>
KILN_FN T gcd(T a, T b) {
  auto left = Unsigned<sizeof(T)>(abs(a));
  for (auto right = Unsigned<sizeof(T)>(abs(b)); right != 0;) {
    const auto rest = left % right;
    left = right;
    right = rest;
  }
  return T(left);
}

/// The exponent is not negative.
template <class T>
KILN_FN T whole_power(T base, T exponent) {
  T result = 1;
  for (; exponent > 0; exponent >>= 1, base = square(base))
    result = (exponent & 1) != 0 ? multiply(result, base) : result;
  return result;
}

KILN_FN u64 philox_low(u64 seed, u64 k) { return philox(seed, {k, 0}).low; }
KILN_FN u64 philox_high(u64 seed, u64 k) { return philox(seed, {k, 0}).high; }

template <class T>
KILN_FN T floor_divide(T a, T b) {
  if constexpr (is_float<T>) {
    const T rest = fmod(a, b);
    const T whole = rint((a - rest) / b) - T(rest != 0 && (rest < 0) != (b < 0));
    return b == 0 ? a / b : whole == 0 ? copysign(whole, a / b) : whole;
  } else if constexpr (is_signed<T>) {
    if (b == 0 || b == -1) return multiply(a, b);
    return a / b - T(a % b != 0 && (a < 0) != (b < 0));
  } else {
    return b == 0 ? T(0) : T(a / b);
  }
}

template <class T>
KILN_FN T remainder(T a, T b) {
  if constexpr (is_float<T>) {
    const T rest = fmod(a, b);
    return rest == 0 ? copysign(rest, b) : (rest < 0) != (b < 0) ? rest + b : rest;
  } else {
    return b == 0 ? T(0) : subtract(a, multiply(floor_divide(a, b), b));
  }
}

template <class To, class From>
KILN_FN To cast(From a) {
  if constexpr (is_half<From>) {
    return cast<To>(widen_half(a));
  } else if constexpr (is_half<To>) {
    return narrow_to_half<To>(is_same<From, f32> ? f32(a) : round_to_odd(f64(a)));
  } else {
    if constexpr (is_float<From> && !is_float<To> && !is_same<To, bool>) {
      if (isnan(a)) return 0;
      if (a <= From(lowest<To>())) return lowest<To>();
      if (a >= From(highest<To>())) return highest<To>();
    }
    return To(a);
  }
}

}  // namespace op

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
