// A vector as a target. Its first bins, or all, are combined in shared memory, and added to it
// once. The others compete for the slots of a small cache, each of which stays with the first bin
// to come. So a frequent bin is nearly always on the chip: threads seldom meet in global memory,
// and an f32 sum there gets few terms.
#pragma once

#include "families/scatter/cuda/atomics.cuh"
#include "families/scatter/layout.hpp"
#include "families/scatter/table_entry.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class A>
class BinWriter {
  using Near = Choose<A::how == Update::count, Aggregate<u32, Update::sum>, A>;
  using Cell = typename Near::Value;
  static constexpr bool has_cells = Binned{0, A::how, sizeof(typename A::Value), false}.has_cells();
  static constexpr u32 vacant = ~0U;

 public:
  using Place = u64;
  using Value = typename A::Value;
  A aggregate;

  KILN_FN BinWriter(const Target<A>& target, BinLayout layout) : target_(target), layout_(layout) {}

  /// All threads call these two, with a barrier between them and any `put`.
  KILN_FN void open() const {
    if constexpr (has_cells) {
      for (u32 k = threadIdx.x; k < layout_.cells(); k += blockDim.x) cells()[k] = Near::identity();
      for (u32 slot = threadIdx.x; slot < layout_.slots; slot += blockDim.x) tags()[slot] = vacant;
    }
  }
  KILN_FN void close() const {
    if constexpr (has_cells) {
      close_near_bins();
      for (u32 slot = threadIdx.x; slot < layout_.slots; slot += blockDim.x)
        hand_in(tags()[slot], cells()[slot]);
    }
  }

  KILN_FN void put(u64 bin, Value value) const {
    if constexpr (has_cells) {
      const u32 copy = threadIdx.x & ((1U << layout_.shift) - 1);
      if (bin < layout_.near)
        return fold_at<true>(Near(), near() + (u32(bin) << layout_.shift) + copy, Cell(value));
    }
    if (bin >= target_.size) return void(*target_.fault = 1);
    if constexpr (has_cells) {
      const u32 slot = __umulhi(quick_hash(u32(bin), 32), layout_.slots);
      if (layout_.slots > 0 && bin < vacant && holds(slot, u32(bin)))
        return fold_at<true>(Near(), cells() + slot, Cell(value));
    }
    fold_at<false>(aggregate, target_.data + bin, value);
  }

  KILN_FN void drain() const {}

 private:
  KILN_FN Cell* cells() const { return shared_at<Cell>(layout_.at); }
  KILN_FN Cell* near() const { return cells() + layout_.slots; }
  KILN_FN u32* tags() const { return reinterpret_cast<u32*>(cells() + layout_.cells()); }

  KILN_FN bool holds(u32 slot, u32 bin) const {
    u32 tag = Atomics::load(tags() + slot);
    if (tag != vacant) return tag == bin;
    tag = atomicCAS(tags() + slot, vacant, bin);
    return tag == vacant || tag == bin;
  }

  KILN_FN void hand_in(u32 bin, Cell total) const {
    if (total != Near::identity()) fold_at<false>(aggregate, target_.data + bin, Value(total));
  }

  /// Several lanes share a bin of many copies.
  KILN_FN void close_near_bins() const {
    const int own_shift = lesser(layout_.shift, 3);
    const int lanes_shift = layout_.shift - own_shift;
    const u32 parts = layout_.near << lanes_shift;
    for (u32 part = threadIdx.x; part - lane_id() < parts; part += blockDim.x) {
      Cell total = part < parts ? total_of_copies(Near(), near() + (part << own_shift), own_shift)
                                : Near::identity();
      for (int distance = 1; distance >> lanes_shift == 0; distance *= 2)
        total = Near::combine(total, __shfl_xor_sync(all_lanes, total, distance));
      if ((part & ((1U << lanes_shift) - 1)) == 0) hand_in(part >> lanes_shift, total);
    }
  }

  Target<A> target_;
  BinLayout layout_;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
