// What differs between the compilers that read the skeletons.
//
// A CPU kernel is built once for each instruction set. The linker would merge inline functions of
// the same name across those builds, so each build gets a namespace of its own, KILN_TARGET.
#pragma once

#include "kernels/abi.hpp"

#ifdef __CUDACC__
#define KILN_TARGET gpu
#define KILN_FN __device__ __forceinline__
#define KILN_BULKY_FN KILN_FN
#define KILN_SHARED_FN __host__ __device__ constexpr
#define KILN_UNROLL _Pragma("unroll")
#define KILN_INLINE
#else
#ifndef KILN_TARGET
#define KILN_TARGET baseline
#endif
#define KILN_FN inline __attribute__((always_inline))
/// For code that would take long to compile at each of its many uses.
#define KILN_BULKY_FN inline __attribute__((noinline))
#define KILN_SHARED_FN constexpr __attribute__((always_inline))
#define KILN_UNROLL _Pragma("GCC unroll 16")
/// For a lambda in an inner loop.
#define KILN_INLINE __attribute__((always_inline))
#endif

#define KILN_PASTE_EXPANDED(a, b) a##_##b
#define KILN_PASTE(a, b) KILN_PASTE_EXPANDED(a, b)
/// The name of a CPU entry point in this build: KILN_ENTRY(dot) is dot_avx2 for AVX2.
#define KILN_ENTRY(name) KILN_PASTE(name, KILN_TARGET)

namespace kiln::skeleton {
using namespace abi;
inline namespace KILN_TARGET {

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;

template <class T>
constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;
template <class T>
constexpr bool is_signed = is_same<T, i8> || is_same<T, i16> || is_same<T, i32> || is_same<T, i64>;
template <class T>
constexpr bool is_half = requires { T::exponent_bits; };

template <bool First, class A, class B>
struct Choice {
  using type = A;
};
template <class A, class B>
struct Choice<false, A, B> {
  using type = B;
};
template <bool First, class A, class B>
using Choose = typename Choice<First, A, B>::type;

/// The unsigned type of so many bytes.
template <int Bytes>
  requires(Bytes == 1 || Bytes == 2 || Bytes == 4 || Bytes == 8)
using Unsigned = Choose<Bytes == 1, u8, Choose<Bytes == 2, u16, Choose<Bytes == 4, u32, u64>>>;

/// The unsigned type in which arithmetic on T wraps.
template <class T>
using Bits = Choose<sizeof(T) == 8, u64, u32>;

/// A bool in the caller's memory, where any byte but 0 is true: Pillow's masks hold 255. To load
/// such a byte as a C++ bool would be undefined.
struct StoredBool {
  u8 byte;

  KILN_FN operator bool() const { return byte != 0; }
};

/// The type through which a kernel reads a T of the caller's.
template <class T>
using Stored = Choose<is_same<T, bool>, StoredBool, T>;

template <class To, class From>
KILN_FN To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#ifdef __CUDACC__
  memcpy(&to, &from, sizeof to);
#else
  __builtin_memcpy(&to, &from, sizeof to);
#endif
  return to;
}

template <class T>
KILN_SHARED_FN T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
KILN_SHARED_FN T greater(T a, T b) {
  return a < b ? b : a;
}
KILN_SHARED_FN i64 divide_up(i64 a, i64 b) { return (a + b - 1) / b; }

/// n, or a count on the device if there is one and it is less: see `Queue::with_length`.
KILN_FN i64 shortened(i64 n, const i64* length) {
  return length ? lesser(n, greater(*length, i64(0))) : n;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
