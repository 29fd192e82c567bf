// Batcher's bitonic sort of a short run of a tile, in the registers of 1 to 32 neighbouring lanes.
#pragma once

#include "families/segmented_sort/tuning.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A network is not stable. So where equal ranks can be told apart, each is `Tracked`: it takes its
/// place along, to break ties.
template <class R, bool Tracked>
struct NetworkItem {
  R bits;

  static KILN_FN NetworkItem of(R rank, u32 /*place*/) { return {rank}; }
  KILN_FN R rank() const { return bits; }
  KILN_FN bool operator<(const NetworkItem& other) const { return bits < other.bits; }
};

template <>
struct NetworkItem<u32, true> {
  u64 bits;

  static KILN_FN NetworkItem of(u32 rank, u32 place) { return {u64(rank) << 32 | place}; }
  KILN_FN u32 rank() const { return u32(bits >> 32); }
  KILN_FN u32 place() const { return u32(bits); }
  KILN_FN bool operator<(const NetworkItem& other) const { return bits < other.bits; }
};

template <>
struct NetworkItem<u64, true> {
  u32 low, middle, high;

  static KILN_FN NetworkItem of(u64 rank, u32 place) { return {place, u32(rank), u32(rank >> 32)}; }
  KILN_FN u64 rank() const { return u64(high) << 32 | middle; }
  KILN_FN u32 place() const { return low; }
  KILN_FN bool operator<(const NetworkItem& other) const {
    return rank() < other.rank() || (rank() == other.rank() && low < other.low);
  }
};

template <class R, bool Tracked>
class LaneNetwork {
  using Item = NetworkItem<R, Tracked>;
  static constexpr int items = tuning::network_items;

 public:
  /// Sorts `count` ranks from place `begin` on. Unless `lanes` is 1, all of a warp call with the
  /// same.
  static KILN_FN void sort(R* ranks, u16* sources, int begin, int count, int lanes) {
    const int member = lane_id() & (lanes - 1);
    Item held[items];
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      const int at = k * lanes + member;
      held[k] = Item::of(at < count ? ranks[begin + at] : ~R(0), begin + at);
    }
    sort_own(held);
    _Pragma("unroll 1")
    for (int span = 2; span <= lanes; span *= 2) {
      exchange<true>(held, span - 1, member & span / 2);
      _Pragma("unroll 1")
      for (int distance = span / 4; distance > 0; distance /= 2)
        exchange<false>(held, distance, member & distance);
      merge_own(held);
    }
    const int first = member * items;
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      if (k >= count - first) break;
      ranks[begin + first + k] = held[k].rank();
      if constexpr (Tracked) sources[begin + first + k] = u16(held[k].place());
    }
  }

 private:
  static KILN_FN void order(Item& low, Item& high) {
    const bool swaps = high < low;
    const Item least = swaps ? high : low;
    high = swaps ? low : high;
    low = least;
  }

  /// Batcher's odd-even merge sort, which has the fewest comparisons for eight.
  static KILN_FN void sort_own(Item (&held)[items]) {
    KILN_UNROLL
    for (int run = 1; run < items; run *= 2) {
      KILN_UNROLL
      for (int distance = run; distance > 0; distance /= 2) {
        KILN_UNROLL
        for (int k = 0; k + distance < items; ++k) {
          const bool is_lower = (k & distance) == (distance == run ? 0 : distance);
          if (is_lower && k / (2 * run) == (k + distance) / (2 * run))
            order(held[k], held[k + distance]);
        }
      }
    }
  }

  static KILN_FN void merge_own(Item (&held)[items]) {
    KILN_UNROLL
    for (int distance = items / 2; distance > 0; distance /= 2) {
      KILN_UNROLL
      for (int k = 0; k < items; ++k) {
        if (!(k & distance)) order(held[k], held[k + distance]);
      }
    }
  }

  /// Each item meets one of the lane whose number differs by `partner`.
  template <bool Mirrored>
  static KILN_FN void exchange(Item (&held)[items], int partner, bool keeps_greater) {
    const auto fetch = [=](const Item& item) {
      return shuffled(item, [=](u32 word) { return __shfl_xor_sync(all_lanes, word, partner); });
    };
    KILN_UNROLL
    for (int k = 0; k < items / 2; ++k) {
      Item& low = held[k];
      Item& high = held[items - 1 - k];
      const Item for_low = fetch(Mirrored ? high : low);
      const Item for_high = fetch(Mirrored ? low : high);
      if ((for_low < low) != keeps_greater) low = for_low;
      if ((for_high < high) != keeps_greater) high = for_high;
    }
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
