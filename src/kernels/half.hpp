// Conversions of 16-bit floats. Each rounds once, to the nearest and ties to even, and has no
// branch, so that it vectorises.
#pragma once

#include "kernels/target.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class H>
KILN_FN f32 widen_half(H half) {
  if constexpr (H::exponent_bits == 8) {
    return bit_cast<f32>(u32(half.bits) << 16);
  } else {
#ifdef __CUDACC__
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(half.bits));
    return wide;
#else
    const u32 magnitude = half.bits & 0x7fffU;
    const u32 shifted = magnitude << 13;
    const u32 wide = magnitude >= 0x7c00   ? shifted | 0x7f800000
                     : magnitude >= 0x0400 ? shifted + ((127 - 15) << 23)
                                           : bit_cast<u32>(f32(i32(magnitude)) * 0x1p-24F);
    return bit_cast<f32>(wide | u32(half.bits & 0x8000U) << 16);
#endif
  }
}

/// `bits` without its lowest so many, rounded.
template <int Dropped>
KILN_FN u32 rounded_bits(u32 bits) {
  return (bits + (1U << (Dropped - 1)) - 1 + (bits >> Dropped & 1)) >> Dropped;
}

template <class H>
KILN_FN H narrow_to_half(f32 number) {
  constexpr u32 nan = 0x7fff;
  const u32 bits = bit_cast<u32>(number);
  H half;
  if constexpr (H::exponent_bits == 8) {
    half.bits = u16(number != number ? nan : rounded_bits<16>(bits));
  } else {
#ifdef __CUDACC__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(number));
#else
    const u32 magnitude = bits & 0x7fffffff;
    // Beside a half, the last place of an f32 is that of a subnormal f16.
    const u32 subnormal = bit_cast<u32>(bit_cast<f32>(magnitude) + 0.5F) - bit_cast<u32>(0.5F);
    const u32 normal = lesser(rounded_bits<13>(magnitude - ((127 - 15) << 23)), 0x7c00U);
    const u32 rounded = magnitude < bit_cast<u32>(0x1p-14F) ? subnormal : normal;
    half.bits = u16(number != number ? nan : rounded | (bits >> 16 & 0x8000));
#endif
  }
  return half;
}

/// Towards zero, with the last bit set if that was inexact: a second rounding is then right.
KILN_FN f32 round_to_odd(f64 number) {
  const f32 nearest = f32(number);
  const bool went_up = number > 0 ? nearest > number : nearest < number;
  return bit_cast<f32>((bit_cast<u32>(nearest) - u32(went_up)) | u32(nearest != number));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
