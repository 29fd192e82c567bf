// Sorts every segment of a tile in shared memory, stably.
//
// A segment that fits a warp's network is one run, and a longer one is cut into runs at the edges
// of the warps' shares of the tile. Runs are listed by length, and each is sorted by as few lanes
// as hold it. Then, as in the segmented sort of Baxter's moderngpu, the shares are merged in pairs:
// only the one segment that lies in both of a pair needs any work.
#pragma once

#include "families/merge/cuda/tile.cuh"
#include "families/segmented_sort/cuda/heads.cuh"
#include "families/segmented_sort/cuda/network.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class R>
class SegmentTile {
 public:
  static constexpr int threads = tuning::segment_sort_threads;
  static constexpr int items = tuning::segment_sort_items;
  static constexpr int size = threads * items;

  union {
    R ranks[size + items + 1];  ///< A walk may run past the end.
    alignas(16) u64
        staged[size];  ///< Once the ranks are written: an array of the records, in its first order.
  };
  u16 sources[size + items + 1];  ///< The place that each rank first had.
  Heads heads;

  KILN_FN void clear() {
    heads.clear();
    if (threadIdx.x < classes) counts_[threadIdx.x] = 0;
  }

  /// A rank of at most 16 bits has room for its place, and so needs no tracking.
  KILN_FN void put_narrow(int place, R rank) { ranks[place] = rank << 16 | place; }
  /// After their sort. All threads call.
  KILN_FN void part_narrow(int first, int last) {
    for (int place = first + threadIdx.x; place < last; place += threads) {
      sources[place] = u16(ranks[place]);
      ranks[place] >>= 16;
    }
    __syncthreads();
  }

  /// Sorts places [first, last). Unless `Tracked`, it leaves `sources` alone. All threads call.
  template <bool Tracked>
  KILN_FN void sort(int first, int last) {
    const bool has_long = __syncthreads_or(list_runs<Tracked>(first, last));
    sort_listed_runs<Tracked>();
    _Pragma("unroll 1")
    for (int team = 64; has_long && team / 2 * items < last; team *= 2)
      merge_shares<Tracked>(team, first, last);
    __syncthreads();
  }

 private:
  static constexpr int per_lane = tuning::network_items;
  static constexpr int share = 32 * items;
  /// Class c has the runs that need 2^(c + 1) lanes.
  static constexpr int classes = 5;
  static constexpr int is_cut =
      1 << 15;  ///< In a list, beside the start of a run of a long segment.

  /// A run of class c is longer than `per_lane << c`, which bounds their number.
  static KILN_SHARED_FN int list_start(int c) {
    return 2 * (size / per_lane - (size / per_lane >> c));
  }

  KILN_FN int end_of_run(int entry) const {
    const int begin = entry % is_cut;
    return lesser(heads.end_of(begin), entry & is_cut ? (begin / share + 1) * share : size);
  }

  /// Takes the runs that start at this thread's places, and sorts the shortest at once. Gives
  /// whether one is part of a long segment.
  template <bool Tracked>
  KILN_FN bool list_runs(int first, int last) {
    const int own = threadIdx.x * items;
    bool has_long = false;
    u32 starts = heads.from(own) & ((1U << items) - 1);
    if (lane_id() == 0 && first < own && own < last) {
      const Straddler segment =
          straddlers_[warp_id()] = {u16(heads.begin_of(own)), u16(heads.end_of(own))};
      if (segment.end - segment.begin > 32 * per_lane) starts |= 1;
    }
    for (; starts != 0; starts &= starts - 1) {
      const int begin = own + __ffs(starts) - 1;
      if (begin >= last) break;
      const int end = heads.end_of(begin);
      const bool is_long = end - begin > 32 * per_lane || !(heads.from(begin) & 1);
      const int count = (is_long ? lesser(end, (warp_id() + 1) * share) : end) - begin;
      has_long |= is_long;
      if (count <= per_lane) {
        LaneNetwork<R, Tracked>::sort_alone(ranks, sources, begin, count);
      } else {
        const int c = 31 - __clz((count - 1) / per_lane);
        lists_[list_start(c) + atomicAdd(&counts_[c], 1)] = u16(begin | (is_long ? is_cut : 0));
      }
    }
    return has_long;
  }

  /// The warps take turns, and start with the longest runs.
  template <bool Tracked>
  KILN_FN void sort_listed_runs() {
    int turn = from_lane(warp_id(), 0);  // The compiler then knows that the lanes agree.
    _Pragma("unroll 1")
    for (int c = classes - 1; c >= 0; --c) {
      const int runs = counts_[c];
      const int turns = (runs * (2 << c) + 31) / 32;
      for (; turn < turns; turn += threads / 32) {
        const int run = (32 * turn + lane_id()) >> (c + 1);
        const int entry = run < runs ? lists_[list_start(c) + run] : 0;
        const int begin = entry % is_cut;
        LaneNetwork<R, Tracked>::sort(ranks, sources, begin,
                                      run < runs ? end_of_run(entry) - begin : 0, 2 << c);
      }
      turn -= turns;
    }
  }

  /// Each aligned `team` of threads merges its two halves.
  template <bool Tracked>
  KILN_FN void merge_shares(int team, int first, int last) {
    const int own = threadIdx.x * items;
    const int start = (threadIdx.x & -team) * items;
    const int middle = start + team / 2 * items;
    __syncthreads();
    int written = 0;  // This thread writes so many places, from `low` on.
    int low = own;
    R held[items];
    u32 from[items];
    if (first < middle && middle < last && ranks[middle] < ranks[middle - 1]) {
      const Straddler segment = straddlers_[middle / share];
      const int begin = greater(int(segment.begin), start);
      const int end = lesser(int(segment.end), start + team * items);
      low = greater(begin, own);
      written = begin < middle ? lesser(end, own + items) - low : 0;
      if (written > 0) {
        auto walk = Walk<R>::merging(ranks, begin, middle, end, low - begin);
        KILN_UNROLL
        for (int k = 0; k < items; ++k) {
          const int place = walk.take(held[k]);
          if (Tracked) from[k] = sources[place];
        }
      }
    }
    __syncthreads();
    KILN_UNROLL
    for (int k = 0; k < items; ++k) {
      if (k < written) ranks[low + k] = held[k];
      if (Tracked && k < written) sources[low + k] = u16(from[k]);
    }
  }

  /// The segment at the start of each warp's share.
  struct alignas(4) Straddler {
    u16 begin;
    u16 end;
  } straddlers_[threads / 32];
  u16 lists_[2 * size / per_lane];
  int counts_[classes];
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
