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

/// How a row's kernel starts. Gives the launch with its true length.
template <class Row>
KILN_FN Launch begin_row(Launch launch, Row& row) {
  await_earlier_work();
  row.resolve();
  launch.n = shortened(launch.n, launch.length);
  return launch;
}

/// The launch's `Geometry::shared_bytes`.
template <class T>
KILN_FN T& dynamic_shared() {
  extern __shared__ __align__(16) u8 dynamic_bytes[];
  return *reinterpret_cast<T*>(dynamic_bytes);
}

/// For data that is read once: it is the first to leave the caches.
template <class T>
KILN_FN T load_once(const T* from) {
  return __ldcs(from);
}

/// Starts a copy to shared memory that takes no register, where the GPU can. `await_copies` ends
/// it.
template <class T>
KILN_FN void copy_to_shared(T* to, const T* from) {
#if __CUDA_ARCH__ >= 800
  [[maybe_unused]] const u32 address = u32(__cvta_generic_to_shared(to));
  if constexpr (sizeof(T) == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
  else if constexpr (sizeof(T) >= 4)
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from),
                 "n"(sizeof(T))
                 : "memory");
  else
#endif
    *to = *from;
}

/// All lanes call.
KILN_FN void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncwarp();
}

/// It ignores an address that is not valid.
KILN_FN void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Asks for bytes [begin, end) of an array in whole lines, which DRAM delivers faster than it does
/// the same bytes piece by piece. All threads call.
KILN_FN void prefetch_range(const void* array, i64 begin, i64 end) {
  _Pragma("unroll 1")
  for (i64 at = begin + threadIdx.x * 64; at < end; at += blockDim.x * 64)
    prefetch(static_cast<const char*>(array) + at);
}

template <int Count>
struct alignas(Count % 4 == 0 ? 16 : 4) Words {
  u32 at[Count];
};
template <class T>
using WordsOf = Words<(sizeof(T) + 3) / 4>;

/// Room for any value of up to so many bytes: 1, 2, 4, 8 or a multiple of 16.
template <int Count>
using Bytes = Choose<(Count <= 8), Unsigned<lesser(Count, 8)>, Words<greater(Count, 16) / 4>>;

/// The same leading bytes as another type.
template <class To, class From>
KILN_FN To recast(const From& from) {
  To to{};
  memcpy(&to, &from, lesser(sizeof to, sizeof from));
  return to;
}

/// Moves a value of any type between lanes, a word at a time.
template <class T, class Shuffle>
KILN_FN T shuffled(const T& value, Shuffle shuffle) {
  auto words = recast<WordsOf<T>>(value);
  KILN_UNROLL
  for (u32& word : words.at) word = shuffle(word);
  return recast<T>(words);
}

template <class T>
KILN_FN T from_lane(const T& value, int lane) {
  return shuffled(value, [=](u32 word) { return __shfl_sync(all_lanes, word, lane); });
}

/// A lane that has none so far below keeps its own.
template <class T>
KILN_FN T from_lane_below(const T& value, int distance) {
  return shuffled(value, [=](u32 word) { return __shfl_up_sync(all_lanes, word, distance); });
}

/// Reduces each aligned group of `width` lanes; every lane gets its group's result.
template <class Fold>
KILN_FN typename Fold::State warp_reduce(typename Fold::State value, int width = 32) {
  KILN_UNROLL
  for (int distance = 1; distance < 32; distance *= 2) {
    if (distance >= width) break;
    const auto other =
        shuffled(value, [=](u32 word) { return __shfl_xor_sync(all_lanes, word, distance); });
    value = Fold::combine(value, other);
  }
  // Only a group's first lane has always had the earlier operand on its left.
  return Fold::commutes ? value : from_lane(value, lane_id() & -width);
}

/// Only the first so many `Lanes` get their prefixes.
template <class Fold, int Lanes = 32>
KILN_FN typename Fold::State warp_inclusive_scan(typename Fold::State value) {
  KILN_UNROLL
  for (int distance = 1; distance < Lanes; distance *= 2) {
    const auto earlier = from_lane_below(value, distance);
    if (lane_id() >= distance) value = Fold::combine(earlier, value);
  }
  return value;
}

template <class T>
KILN_FN T warp_sum(T value, int width = 32) {
#if __CUDA_ARCH__ >= 800
  if constexpr (is_same<T, u32>) {
    if (width == 32) return __reduce_add_sync(all_lanes, value);
  }
#endif
  return warp_reduce<Add<T>>(value, width);
}

/// The sum of `value` over the threads before this one, among the block's first 256. All threads
/// call.
template <class T>
KILN_FN T exclusive_sum_of_256(T value) {
  __shared__ T warp_sums[8];
  T sum = warp_inclusive_scan<Add<T>>(value);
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
