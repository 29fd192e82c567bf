// Gives each tile the total of all tiles before it, within one launch and with the same bits every
// time. It is the decoupled look-back of Merrill and Garland (2016), in a fixed order.
//
// Tiles form groups of 32, and groups form spans of 32. A tile's prefix is always: all earlier
// spans, then the earlier groups of its span, then the earlier tiles of its group. Where the
// tiles are few, each adds up the groups itself. Tiles are numbered by a counter, so a tile only
// waits for blocks that already run.
//
// A fold may have a function `restarts`, which says of a total that nothing before it matters. A
// tile then waits only as far back as the nearest such total.
//
// A status word is 32 bits of a value beside the number of the call that wrote it, so nothing is
// cleared between calls. That number lives on the device, where a replayed graph advances it too.
// Each call also restamps one word that it does not use, so no stamp is old enough to come round
// again.
#pragma once

#include "kernels/cuda/stamped.cuh"
#include "kernels/scratch.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A kernel may look back several times, each round with words of its own.
template <class Fold, int Rounds = 1>
class LookBack {
  using T = typename Fold::State;
  using Slot = Stamped<T, true>;

 public:
  /// Draws this block's tile, unless it is the only one. All threads call.
  KILN_FN explicit LookBack(const Launch& launch) : words_(launch.status + StatusLayout::head) {
    if (gridDim.x == 1) return;
    __shared__ u64 drawn;
    auto* counter = reinterpret_cast<unsigned long long*>(launch.status);
    if (threadIdx.x == 0) drawn = atomicAdd(counter, 1);
    __syncthreads();
    tile_ = u32(drawn);
    stamp_ = u32(drawn >> 32) + 1;
    if (threadIdx.x == 0 && is_last()) {
      atomicExch(counter, u64(stamp_) << 32);
      const u32 idle = stamp_ % u32(launch.status_words - StatusLayout::head);
      if (idle >= Rounds * layout().slot_words()) words_[idle] = u64(stamp_) << 32;
    }
  }

  KILN_FN i64 tile() const { return tile_; }
  KILN_FN bool is_last() const { return tile_ == gridDim.x - 1; }

  /// All threads call.
  KILN_FN void next_round() {
    words_ += layout().slot_words();
    __syncthreads();
  }

  /// Takes the total of each warp; gives the total of everything before that warp. All threads
  /// call.
  template <int Threads>
  KILN_FN T prefix(T warp_total) const {
    static_assert(Threads >= 96, "one warp waits on each level");
    const T through = scan_warps<Threads>(warp_total);
    const T total = from_lane(through, Threads / 32 - 1);
    const T earlier_warps = from_lane(through, greater(warp_id() - 1, 0));
    if (gridDim.x == 1) return warp_id() == 0 ? Fold::identity() : earlier_warps;

    const T before = layout().is_flat() ? flat_prefix<Threads>(total) : levelled_prefix(total);
    return warp_id() == 0 ? before : Fold::combine(before, earlier_warps);
  }

  /// Whether later tiles need more from this one than its own total.
  KILN_FN bool closes_group() const { return tile_ % 32 == 31; }

  /// In place of `prefix`, for a tile that needs none and closes no group. It waits for nobody.
  template <int Threads>
  KILN_FN void pass_on(T warp_total) const {
    const T through = scan_warps<Threads>(warp_total);
    if (threadIdx.x == Threads / 32 - 1) publish(tile_, through);
  }

 private:
  /// Gives lane w of every warp the total up to the end of warp w.
  template <int Threads>
  static KILN_FN T scan_warps(T warp_total) {
    __shared__ T warp_totals[Threads / 32];
    if (lane_id() == 0) warp_totals[warp_id()] = warp_total;
    __syncthreads();
    return warp_inclusive_scan<Fold, Threads / 32>(lane_id() < Threads / 32 ? warp_totals[lane_id()]
                                                                            : Fold::identity());
  }

  template <int Threads>
  KILN_FN T flat_prefix(T total) const {
    __shared__ T groups[tuning::flat_tiles / 32];
    if (threadIdx.x == 0) publish(tile_, total);
    _Pragma("unroll 1")
    for (u32 first = warp_id() * 32; first < tile_; first += Threads) {
      const T sum = gather<0>(first, tile_ - first);
      if (lane_id() == 0) groups[first / 32] = sum;
    }
    __syncthreads();
    return warp_reduce<Fold>(lane_id() * 32 < tile_ ? groups[lane_id()] : Fold::identity());
  }

  KILN_FN T levelled_prefix(T total) const {
    if (threadIdx.x == 0) publish(tile_, total);
    T before;
    if (!find_restart(total, before)) {
      __shared__ T levels[3];
      if (warp_id() < 3) {
        const T level = warp_id() == 0   ? earlier_tiles(total)
                        : warp_id() == 1 ? earlier_groups()
                                         : earlier_spans();
        if (lane_id() == 0) levels[warp_id()] = level;
      }
      __syncthreads();
      before = Fold::combine(Fold::combine(levels[2], levels[1]), levels[0]);
    }
    if (threadIdx.x == 0 && tile_ % 1024 == 1023)
      publish(span_slot(tile_ / 1024), Fold::combine(before, total));
    return before;
  }

  /// If one of the 31 tiles before this one restarts, it sets `before`. All threads call.
  KILN_FN bool find_restart([[maybe_unused]] T total, [[maybe_unused]] T& before) const {
    if constexpr (requires { Fold::restarts(total); }) {
      if (tile_ < 32) return false;
      __shared__ T recent;
      if (warp_id() == 0) {
        const T sum = since_restart();
        if (lane_id() == 0) recent = sum;
      }
      __syncthreads();
      if (!Fold::restarts(before = recent)) return false;
      if (threadIdx.x == 0 && closes_group())
        publish(group_slot(tile_ / 32), Fold::combine(before, total));
      return true;
    }
    return false;
  }

  /// The total of those tiles, from the last one that restarts.
  KILN_FN T since_restart() const {
    for (Slot found{};; __nanosleep(tuning::look_back_pause_ns)) {
      if (lane_id() > 0) found.read(words_, tile_ - 32 + lane_id());
      const bool is_there = lane_id() > 0 && found.has(stamp_);
      const u32 restarting = __ballot_sync(all_lanes, is_there && Fold::restarts(found.value()));
      const bool is_needed = lane_id() >= 31 - __clz(restarting | 2);
      if (__all_sync(all_lanes, is_there || !is_needed))
        return warp_reduce<Fold>(is_needed ? found.value() : Fold::identity());
    }
  }

  static KILN_FN StatusLayout layout() { return {gridDim.x, sizeof(T)}; }
  static KILN_FN u32 group_slot(u32 group) { return layout().group_slot(group); }
  static KILN_FN u32 span_slot(u32 span) { return layout().span_slot(span); }

  KILN_FN T earlier_tiles(T total) const {
    const T sum = gather(tile_ / 32 * 32, tile_ % 32);
    if (lane_id() == 0 && closes_group())
      publish(group_slot(tile_ / 32), Fold::combine(sum, total));
    return sum;
  }
  KILN_FN T earlier_groups() const {
    return gather(group_slot(tile_ / 1024 * 32), tile_ / 32 % 32);
  }
  KILN_FN T earlier_spans() const { return gather(span_slot(tile_ / 1024) - 1, tile_ >= 1024); }

  template <unsigned PauseNs = tuning::look_back_pause_ns>
  KILN_FN T gather(u32 first, int count) const {
    return warp_reduce<Fold>(lane_id() < count ? await<PauseNs>(first + lane_id())
                                               : Fold::identity());
  }

  KILN_FN void publish(u32 slot, T value) const { Slot::post(words_, slot, value, stamp_); }

  template <unsigned PauseNs>
  KILN_FN T await(u32 slot) const {
    Slot found;
    bool is_whole;
    do {
      found.read(words_, slot);
      is_whole = found.has(stamp_);
      if (PauseNs > 0 && !is_whole) __nanosleep(PauseNs);
    } while (!is_whole);
    return found.value();
  }

  volatile u64* words_;
  u32 tile_ = 0;
  u32 stamp_ = 0;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
