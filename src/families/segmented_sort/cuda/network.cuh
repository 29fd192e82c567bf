// Batcher's bitonic sort of a short run of a tile, in the registers of 1 to 32 neighbouring lanes.
#pragma once

#include "families/segmented_sort/tuning.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A rank as 32-bit words, the least significant first. A network is not stable. So where equal
/// ranks can be told apart, each is `Tracked`: its place comes before it, to break ties.
template <class R, bool Tracked>
struct NetworkItem {
  static constexpr int size = sizeof(R) / 4 + Tracked;
  u32 words[size];

  static KILN_FN NetworkItem of(R rank, u32 place) {
    NetworkItem item{{place}};
    item.words[Tracked] = u32(rank);
    item.words[size - 1] = u32(rank >> (8 * sizeof(R) - 32));
    return item;
  }
  KILN_FN R rank() const { return R(sizeof(R) == 8 ? pair(Tracked) : words[Tracked]); }
  KILN_FN u32 place() const { return words[0]; }

  KILN_FN bool operator<(const NetworkItem& other) const {
    if constexpr (size == 1) return words[0] < other.words[0];
    else if constexpr (size == 2) return pair(0) < other.pair(0);
    else
      return (words[2] < other.words[2]) |
             ((words[2] == other.words[2]) & (pair(0) < other.pair(0)));
  }

  /// The compiler would branch around moves, which takes three times the instructions.
  static KILN_FN NetworkItem choose(bool takes_first, const NetworkItem& first,
                                    const NetworkItem& second) {
    NetworkItem chosen;
    KILN_UNROLL
    for (int k = 0; k < size; ++k)
      asm("{ .reg .pred p; setp.ne.u32 p, %3, 0; selp.b32 %0, %1, %2, p; }"
          : "=r"(chosen.words[k])
          : "r"(first.words[k]), "r"(second.words[k]), "r"(u32(takes_first)));
    return chosen;
  }

 private:
  KILN_FN u64 pair(int low) const {
    return u64(words[lesser(low + 1, size - 1)]) << 32 | words[low];
  }
};

template <class R, bool Tracked>
class LaneNetwork {
  using Item = NetworkItem<R, Tracked>;
  static constexpr int items = tuning::network_items;
  static_assert(items == 8);

 public:
  /// For one thread alone. Counting needs no registers for the places, and is stable as it stands.
  static KILN_FN void sort_alone(R* ranks, u16* sources, int begin, int count) {
    if (!Tracked) return sort(ranks, sources, begin, count, 1);
    R held[items];
    u32 places = 0x76543210;  // Four bits for each.
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      held[k] = k < count ? ranks[begin + k] : ~R(0);
      KILN_UNROLL
      for (int earlier = 0; earlier < items; ++earlier) {
        if (earlier < k && held[k] < held[earlier]) places += (1U << 4 * earlier) - (1U << 4 * k);
      }
    }
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      if (k >= count) continue;
      const int place = begin + (places >> 4 * k & 15);
      ranks[place] = held[k];
      sources[place] = u16(begin + k);
    }
  }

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
    if (lanes > 1) __syncwarp();  // A lane writes places that others read.
    const int first = member * items;
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      if (k >= count - first) continue;
      ranks[begin + first + k] = held[k].rank();
      if constexpr (Tracked) sources[begin + first + k] = u16(held[k].place());
    }
  }

 private:
  static KILN_FN void order(Item& low, Item& high) {
    if constexpr (Item::size == 1) {
      const u32 least = min(low.words[0], high.words[0]);
      high = {max(low.words[0], high.words[0])};
      low = {least};
    } else {
      const bool swaps = high < low;
      const Item least = Item::choose(swaps, high, low);
      high = Item::choose(swaps, low, high);
      low = least;
    }
  }

  /// Batcher's odd-even merge sort, which has the fewest comparisons for eight.
  static KILN_FN void sort_own(Item (&held)[items]) {
    const auto meet = [&](int low, int high) { order(held[low], held[high]); };
    meet(0, 1), meet(2, 3), meet(4, 5), meet(6, 7);
    meet(0, 2), meet(1, 3), meet(4, 6), meet(5, 7);
    meet(1, 2), meet(5, 6);
    meet(0, 4), meet(1, 5), meet(2, 6), meet(3, 7);
    meet(2, 4), meet(3, 5);
    meet(1, 2), meet(3, 4), meet(5, 6);
  }

  static KILN_FN void merge_own(Item (&held)[items]) {
    const auto meet = [&](int low, int high) { order(held[low], held[high]); };
    meet(0, 4), meet(1, 5), meet(2, 6), meet(3, 7);
    meet(0, 2), meet(1, 3), meet(4, 6), meet(5, 7);
    meet(0, 1), meet(2, 3), meet(4, 5), meet(6, 7);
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
      low = Item::choose((for_low < low) != keeps_greater, for_low, low);
      high = Item::choose((for_high < high) != keeps_greater, for_high, high);
    }
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
