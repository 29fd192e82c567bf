// A vector as a target. Its first bins, or all, are combined in shared memory, and added to it
// once.
#pragma once

#include "families/scatter/cuda/atomics.cuh"
#include "families/scatter/layout.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class A>
class BinWriter {
  using Near = Choose<A::how == Update::count, Aggregate<u32, Update::sum>, A>;
  using Cell = typename Near::Value;
  static constexpr bool has_cells = Binned{0, A::how, sizeof(typename A::Value), false}.has_cells();

 public:
  using Place = u64;
  using Value = typename A::Value;
  A aggregate;

  KILN_FN BinWriter(const Target<A>& target, BinLayout layout, const Launch& launch)
      : target_(target), layout_(layout), counters_(launch.counters) {}

  /// All threads call these two, with a barrier between them and any `put`.
  KILN_FN void open() const {
    if constexpr (has_cells) {
      for (u32 k = threadIdx.x; k < layout_.near << layout_.shift; k += blockDim.x)
        cells()[k] = Near::identity();
    }
  }
  KILN_FN void close() const {
    if constexpr (has_cells) {
      for (u32 bin = threadIdx.x; bin < layout_.near; bin += blockDim.x) {
        const Cell total = total_of_copies(Near(), cells() + (bin << layout_.shift), layout_.shift);
        if (total != Near::identity()) fold_at<false>(aggregate, target_.data + bin, Value(total));
      }
    }
  }

  KILN_FN void put(u64 bin, Value value) const {
    if constexpr (has_cells) {
      const u32 copy = threadIdx.x & ((1U << layout_.shift) - 1);
      if (bin < layout_.near)
        return fold_at<true>(Near(), cells() + (u32(bin) << layout_.shift) + copy, Cell(value));
    }
    if (bin >= target_.size) return void(*target_.fault = 1);
    if constexpr (!is_same<typename A::Wide, Value>) {
      if (layout_.wide_at != nowhere)
        return void(atomicAdd(wide() + (bin - layout_.near), f64(value)));
    }
    fold_at<false>(aggregate, target_.data + bin, value);
  }

  KILN_FN void drain() const {}

  /// In a later launch: adds the wide sums to the target, and leaves them zero.
  KILN_FN void settle() const {
    if constexpr (!is_same<typename A::Wide, Value>) {
      if (layout_.wide_at == nowhere) return;
      f32* far = target_.data + layout_.near;
      for (u64 k = blockIdx.x * blockDim.x + threadIdx.x; k < target_.size - layout_.near;
           k += gridDim.x * blockDim.x) {
        const f64 sum = wide()[k];
        if (sum == 0) continue;
        far[k] = f32(far[k] + sum);
        wide()[k] = 0;
      }
    }
  }

 private:
  KILN_FN Cell* cells() const { return shared_at<Cell>(layout_.at); }
  KILN_FN f64* wide() const {
    return reinterpret_cast<f64*>(counters_ + layout_.wide_at / sizeof(u32));
  }

  Target<A> target_;
  BinLayout layout_;
  u32* counters_;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
