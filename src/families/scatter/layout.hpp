// Where each target's partial results lie. The plan and the kernel both take them from a `Places`,
// target by target, and so agree.
#pragma once

#include "families/scatter/targets.hpp"
#include "kernels/scratch.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// `Launch::stage` of the pass that only counts a row's distinct keys, so that its tables can grow.
constexpr int rehearsal_stage = -1;
constexpr int sketch_size = 1 << tuning::sketch_shift;

struct Binned {
  u64 size;
  Update how;
  int value_bytes;
  bool is_float;

  KILN_SHARED_FN bool has_cells() const { return how != Update::assign && value_bytes >= 4; }
  KILN_SHARED_FN bool is_f32_sum() const {
    return how == Update::sum && is_float && value_bytes == 4;
  }
  /// On the CPU, an addition to a float in memory waits long for the one before.
  KILN_SHARED_FN bool gains_from_copies(i64 n) const {
    return how == Update::sum && is_float && size <= tuning::cpu_most_copied_bins &&
           tuning::cpu_least_copied_elements + size * tuning::cpu_elements_per_copied_bin <= u64(n);
  }
  KILN_SHARED_FN bool needs_wide_sums(i64 n) const {
    return is_f32_sum() && n > tuning::least_wide_sum &&
           size <= tuning::most_wide_bins_per_element * n;
  }
};

template <class A>
KILN_FN Binned binned(const Target<A>& target) {
  return {target.size, A::how, sizeof(typename A::Value), is_float<typename A::Value>};
}

/// In shared memory: the cache's cells, those of the near bins, and the cache's tags.
struct BinLayout {
  u32 at = 0;
  u32 slots = 0;  ///< Of the cache. There is none if all bins are near.
  u32 near = 0;   ///< The first so many bins have cells of their own,
  int shift = 0;  ///< each with 2^shift copies side by side.

  KILN_SHARED_FN u32 cells() const { return slots + (near << shift); }
};

struct GroupLayout {
  int shift;  ///< There are 2^shift slots.
  u32 at;
  int copies_shift;  ///< A cell has at most 2^this copies.
};

class GpuPlaces {
 public:
  /// `room` is the most shared memory for each target. A block with few elements takes less, or it
  /// would spend its time clearing that.
  KILN_SHARED_FN GpuPlaces(i64 n, u32 blocks, int room)
      : n_(n),
        share_(greater(u32(lesser(n, (i64(1) << 32) - 1)) / blocks, tuning::scatter_least_cells)),
        room_(room) {}

  KILN_SHARED_FN BinLayout take(Binned target) {
    BinLayout layout{.at = shared};
    if (!target.has_cells()) return layout;
    const u32 cell = target.how == Update::count ? 4 : target.value_bytes;
    const bool is_short = n_ <= tuning::most_uncached_elements;
    if (is_short && target.size > n_ / tuning::least_elements_per_near_bin) return layout;
    if (target.size <= lesser(room_ / cell, 2 * share_)) {
      layout.near = u32(target.size);
      const u32 most = lesser(lesser(room_, u32(tuning::copies_bytes)) / cell, 4 * share_);
      while (layout.shift < tuning::most_copies_shift && layout.near << (layout.shift + 1) <= most)
        ++layout.shift;
    } else if (!is_short) {
      layout.slots = lesser(lesser(share_ / 2, room_ / (cell + 4)), tuning::most_cached_bins);
      const u32 left = (room_ - layout.slots * (cell + 4)) / cell;
      if (target.size <= lesser(share_, tuning::most_bins_per_near_bin * left))
        layout.near = u32(lesser(u64(left), target.size));
    }
    shared += u32(divide_up(layout.cells() * cell + layout.slots * 4, 16)) * 16;
    return layout;
  }

  /// A slot is a state, a key, a cell, and a place in the list of taken slots. A counter comes
  /// last.
  KILN_SHARED_FN GroupLayout take(int key_bytes, int value_bytes) {
    const u32 slot = 6 + key_bytes + value_bytes;
    GroupLayout layout{tuning::most_group_slots_shift, shared, tuning::most_copies_shift};
    while ((slot << layout.shift) + 16 > room_ || 1U << layout.shift > 6 * share_) --layout.shift;
    while (tuning::elements_per_copy << layout.copies_shift > share_) --layout.copies_shift;
    shared += (slot << layout.shift) + 16;
    return layout;
  }

  KILN_SHARED_FN i64 elements() const { return n_; }

  u32 shared = 0;  ///< The bytes that are taken so far.

 private:
  i64 n_;
  u32 share_;  ///< The elements of a block.
  u32 room_;
};

/// In `Launch::scratch`.
struct CpuBinLayout {
  int tables = 0;  ///< One for each thread; or one that they share; or none beside the target.
  u64 at = 0;
  u64 table_bytes = 0;
  u64 held_at = 0;  ///< For each thread, the update that it holds back from the shared bins.
  int shift = 0;    ///< A table has 2^shift copies of each cell, side by side.
};

/// A table of 2^shift slots for each thread.
struct CpuGroupLayout {
  /// A key, a cell, and whether it is taken.
  static constexpr u64 slot_bytes = 24;
  u64 at;
  int shift;

  KILN_SHARED_FN u64 table_bytes() const { return slot_bytes << shift; }
};

class CpuPlaces {
 public:
  static constexpr u64 held_bytes = 128;

  KILN_SHARED_FN CpuPlaces(i64 n, int workers, int state_bytes)
      : bytes(whole_lines(chunk_totals_bytes(state_bytes))), n_(n), workers_(workers) {}

  KILN_SHARED_FN CpuBinLayout take(Binned target) {
    const bool is_wide = target.needs_wide_sums(n_);
    const int shift = target.gains_from_copies(n_ / workers_) ? tuning::cpu_copies_shift : 0;
    const bool is_own = target.has_cells() && (workers_ > 1 || shift > 0) &&
                        target.size * workers_ * tuning::cpu_elements_per_bin <= u64(n_);
    const u64 cell = target.is_f32_sum() ? sizeof(f64) : target.value_bytes;
    CpuBinLayout layout{is_own ? workers_ : int(is_wide), bytes,
                        whole_lines(target.size * cell << shift)};
    layout.shift = shift;
    layout.held_at = bytes + layout.tables * layout.table_bytes;
    bytes = layout.held_at + workers_ * held_bytes;
    return layout;
  }

  KILN_SHARED_FN CpuGroupLayout take_groups() {
    CpuGroupLayout layout{bytes, tuning::cpu_least_group_shift};
    while (layout.shift < tuning::cpu_most_group_shift && i64(2) * workers_ << layout.shift <= n_)
      ++layout.shift;
    bytes += workers_ * layout.table_bytes();
    return layout;
  }

  u64 bytes;

 private:
  static KILN_SHARED_FN u64 whole_lines(u64 count) { return divide_up(i64(count), 128) * 128; }

  i64 n_;
  int workers_;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
