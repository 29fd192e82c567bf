// Warp and block primitives. Every reduction here has a fixed shape, so it is reproducible.
#pragma once

#include "kernels/row.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

constexpr u32 all_lanes = 0xffffffffU;

KILN_FN int lane_id() { return threadIdx.x % 32; }
KILN_FN int warp_id() { return threadIdx.x / 32; }
KILN_FN u32 lanes_below() { return (1U << lane_id()) - 1; }

/// Every kernel starts with this. From sm_90 on, kiln's launches may begin while the kernel before
/// them drains; this waits for that kernel's writes, and lets the next launch begin in turn.
KILN_FN void await_earlier_work() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// For data that is read once: it is the first to leave the caches.
template <class T>
KILN_FN T load_once(const T* from) {
  return __ldcs(from);
}

/// Asks for bytes [begin, end) of an array in whole lines, which DRAM delivers faster than it does
/// the same bytes piece by piece. All threads call.
template <int Threads>
KILN_FN void prefetch_range(const void* array, i64 begin, i64 end) {
  _Pragma("unroll 1")
  for (i64 at = begin + threadIdx.x * 64; at < end; at += Threads * 64) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const char*>(array) + at));
  }
}

template <class T>
KILN_FN T from_lane(T value, int lane) {
  return T(__shfl_sync(all_lanes, value, lane));
}

/// Reduces each aligned group of `width` lanes; every lane gets its group's result.
template <class Op, class T>
KILN_FN T warp_reduce(T value, int width = 32) {
  KILN_UNROLL
  for (int distance = 16; distance > 0; distance /= 2) {
    if (distance < width) value = Op::apply(value, T(__shfl_xor_sync(all_lanes, value, distance)));
  }
  return value;
}

template <class Op, class T>
KILN_FN T warp_inclusive_scan(T value) {
  KILN_UNROLL
  for (int distance = 1; distance < 32; distance *= 2) {
    const T earlier = T(__shfl_up_sync(all_lanes, value, distance));
    if (lane_id() >= distance) value = Op::apply(earlier, value);
  }
  return value;
}

/// The sum of `value` over the threads before this one, among the block's first 256. All threads
/// call.
template <class T>
KILN_FN T exclusive_sum_of_256(T value) {
  __shared__ T warp_sums[8];
  T sum = warp_inclusive_scan<Sum>(value);
  if (lane_id() == 31 && warp_id() < 8) warp_sums[warp_id()] = sum;
  __syncthreads();
  KILN_UNROLL
  for (int warp = 0; warp < 7; ++warp) sum += warp < warp_id() ? warp_sums[warp] : 0;
  return sum - value;
}

/// Counts one arrival of `expected`. The last to arrive sees all that the others wrote before, and
/// leaves the counter zero for the next launch.
KILN_FN bool arrives_last(u32* counter, u32 expected) {
  u32 earlier;
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(earlier)
               : "l"(counter), "r"(expected - 1)
               : "memory");
  return earlier == expected - 1;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
