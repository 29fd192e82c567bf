// Combines a value with an element that other threads may be changing.
#pragma once

#include "families/hash/cuda/memory.cuh"
#include "families/scatter/targets.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class T, Update How>
KILN_FN void fold_atomically(Aggregate<T, How> aggregate, T* at, T value) {
  if constexpr (How == Update::assign) {
    *at = value;
  } else if constexpr (sizeof(T) == 1) {  // Only a bool's `|=` has so narrow a target.
    if (value) *at = 1;
  } else if constexpr (How == Update::sum || How == Update::count) {
    Atomics::accumulate(at, value);
  } else {
    auto* word = reinterpret_cast<Bits<T>*>(at);
    while (true) {
      const Bits<T> before = Atomics::load(word);
      const auto after = bit_cast<Bits<T>>(aggregate.combine(bit_cast<T>(before), value));
      if (after == before) return;
      if constexpr (is_float<T>) {
        if (Atomics::replace(word, before, after)) return;
      } else {
        using Native = Choose<is_signed<T> && How != Update::bit_or,
                              Choose<sizeof(T) == 8, long long, int>, Atomics::Native<T>>;
        if constexpr (How == Update::min) atomicMin(reinterpret_cast<Native*>(at), Native(value));
        else if constexpr (How == Update::max)
          atomicMax(reinterpret_cast<Native*>(at), Native(value));
        else atomicOr(reinterpret_cast<Native*>(at), Native(value));
        return;
      }
    }
  }
}

/// Shared memory adds 32-bit integers itself, so a wider sum is two of those and a carry.
template <bool InShared, class A>
KILN_FN void fold_at(const A& aggregate, typename A::Value* at, typename A::Value value) {
  aggregate.visit([&]<class T, Update How>(Aggregate<T, How> known) {
    if constexpr (InShared && How == Update::sum && !is_float<T> && sizeof(T) == 8) {
      u32* halves = reinterpret_cast<u32*>(at);
      const u64 whole = bit_cast<T>(value);
      const u32 low = u32(whole);
      const u32 high = u32(whole >> 32) + (atomicAdd(halves, low) + low < low);
      if (high != 0) atomicAdd(halves + 1, high);
    } else if constexpr (InShared && How == Update::sum && is_same<T, f32>) {
      atomicAdd(reinterpret_cast<f32*>(at), bit_cast<f32>(value));  // Here it keeps subnormals.
    } else {
      fold_atomically(known, reinterpret_cast<T*>(at), bit_cast<T>(value));
    }
  });
}

/// The total of 2^shift copies of a cell. Each thread starts at another, and so in another bank.
template <class A, class Cell>
KILN_FN Cell total_of_copies(const A& aggregate, const Cell* copies, int shift) {
  const u32 last = (1U << shift) - 1;
  Cell total = copies[threadIdx.x & last];
  _Pragma("unroll 4")
  for (u32 k = 1; k <= last; ++k)
    total = aggregate.combine(total, copies[(threadIdx.x + k) & last]);
  return total;
}

template <class T>
KILN_FN T* shared_at(u32 offset) {
  return reinterpret_cast<T*>(&dynamic_shared<u8>() + offset);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
