// Sorts every segment of a tile in shared memory, stably.
//
// Where all are short, each key counts those that precede it. Otherwise it is the segmented merge
// sort of Baxter's moderngpu: each thread sorts its own keys, and then runs double in length. Of
// two neighbouring runs, only the one segment that lies in both needs a merge.
#pragma once

#include "families/merge/cuda/tile.cuh"
#include "families/segmented_sort/cuda/heads.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class R>
struct SegmentTile {
  static constexpr int threads = tuning::segment_sort_threads;
  static constexpr int items = tuning::segment_sort_items;

  R ranks[threads * items + 1];
  u16 sources[threads * items];  ///< The place that each rank first had.
  Heads heads;

  /// Sorts places [first, last). Unless `Tracked`, it leaves `sources` alone. All threads call.
  template <bool Tracked>
  KILN_FN void sort(int first, int last, bool are_short) {
    if (are_short) return sort_by_counting<Tracked>(first, last);
    sort_own_keys<Tracked>();
    _Pragma("unroll 1")
    for (int team = 2; team / 2 * items < last; team *= 2) merge_runs<Tracked>(team, first, last);
    __syncthreads();
  }

 private:
  template <bool Tracked>
  KILN_FN void sort_by_counting(int first, int last) {
    R held[items];
    int places[items];
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      const int own = k * threads + threadIdx.x;
      places[k] = own;
      held[k] = ranks[own];
      if (own < first || own >= last) continue;
      const int end = heads.end_of(own);
      int other = places[k] = heads.begin_of(own);
      // An equal key precedes only from an earlier place.
      _Pragma("unroll 2")
      for (; other < end; ++other)
        places[k] += other < own ? ranks[other] <= held[k] : ranks[other] < held[k];
    }
    __syncthreads();
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      ranks[places[k]] = held[k];
      if (Tracked) sources[places[k]] = u16(k * threads + threadIdx.x);
    }
    __syncthreads();
  }

  /// An odd-even transposition sort, in which no key passes a head.
  template <bool Tracked>
  KILN_FN void sort_own_keys() {
    const int own = threadIdx.x * items;
    const u32 starts = heads.from(own);
    R held[items];
    int from[items];
    KILN_UNROLL
    for (int k = 0; k < items; ++k) held[k] = ranks[own + k], from[k] = own + k;
    KILN_UNROLL
    for (int round = 0; round < items; ++round) {
      KILN_UNROLL
      for (int k = 1 + round % 2; k < items; k += 2) {
        const bool swaps = !(starts >> k & 1) && held[k] < held[k - 1];
        swap_if(swaps, held[k - 1], held[k]);
        if (Tracked) swap_if(swaps, from[k - 1], from[k]);
      }
    }
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      ranks[own + k] = held[k];
      if (Tracked) sources[own + k] = u16(from[k]);
    }
  }

  template <class T>
  static KILN_FN void swap_if(bool swaps, T& a, T& b) {
    const T first = swaps ? b : a;
    b = swaps ? a : b;
    a = first;
  }

  /// Each aligned `team` of threads merges its two halves.
  template <bool Tracked>
  KILN_FN void merge_runs(int team, int first, int last) {
    const auto meet = [=] { team <= 32 ? __syncwarp() : __syncthreads(); };
    const int own = threadIdx.x * items;
    const int start = (threadIdx.x & -team) * items;
    const int middle = start + team / 2 * items;
    meet();
    int low = 0;  // This thread writes its places from `low` up to `high`.
    int high = 0;
    R held[items];
    u16 from[items];
    if (first < middle && middle < last && ranks[middle] < ranks[middle - 1]) {
      const int begin = greater(heads.begin_of(middle), start);
      const int end = lesser(heads.end_of(middle), start + team * items);
      low = greater(begin - own, 0);
      high = begin < middle ? lesser(end - own, items) : 0;
      if (low < high) {
        auto walk = Walk<R>::merging(ranks, begin, middle, end, own + low - begin);
        KILN_UNROLL
        for (int k = 0; k < items; ++k) {
          if (k >= high - low) break;
          const int place = walk.take(held[k]);
          if (Tracked) from[k] = sources[place];
        }
      }
    }
    meet();
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      if (k >= high - low) break;
      ranks[own + low + k] = held[k];
      if (Tracked) sources[own + low + k] = from[k];
    }
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
