// Hands a running total from tile to tile, in order, so that a scan or select reads its input once.
//
// This is a chained scan, as in StreamScan (Yan, Long and Zhang 2013). Threads draw tiles from a
// counter, so a tile only waits for tiles that are already being worked on. Tiles have a fixed size
// and the total passes through each in turn: the thread count changes no bits.
#pragma once

#include "kernels/cpu/pack.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Fold>
class LookBack {
  using T = typename Fold::State;

 public:
  explicit LookBack(T initial) : total_(initial) {}

  /// Calls f(tile) for each of the tiles, on all threads. Where threads lack cores, each that goes
  /// on would hold up the rest, so the first finishes alone.
  template <class F>
  void run(int threads, i64 tiles, F f) {
    parallel_for(threads, lesser(i64(threads), tiles), [&](i64 thread) {
      while (thread == 0 || !__atomic_load_n(&is_crowded_, __ATOMIC_RELAXED)) {
        const i64 tile = draw();
        if (tile >= tiles) break;
        f(tile);
      }
      finish_streaming();
    });
  }

  /// Adds this tile's total, and gives the total before it.
  T prefix(i64 tile, T tile_total) {
    for (int spins = 0; __atomic_load_n(&turn_, __ATOMIC_ACQUIRE) != tile; ++spins) {
      if (spins > 4096 && !kiln_await_turn(&turn_, tile))
        __atomic_store_n(&is_crowded_, true, __ATOMIC_RELAXED);
    }
    const T before = total_;
    total_ = Fold::combine(before, tile_total);
    __atomic_store_n(&turn_, tile + 1, __ATOMIC_RELEASE);
    return before;
  }

  T total() const { return total_; }

 private:
  i64 draw() { return __atomic_fetch_add(&next_, 1, __ATOMIC_RELAXED); }

  alignas(line_bytes) i64 next_ = 0;
  bool is_crowded_ = false;
  alignas(line_bytes) i64 turn_ = 0;
  T total_;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
