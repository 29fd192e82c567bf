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
constexpr u64 nowhere = ~u64(0);

struct Binned {
  u64 size;
  Update how;
  int value_bytes;
  bool is_float;

  KILN_SHARED_FN bool has_cells() const { return how != Update::assign && value_bytes >= 4; }
  KILN_SHARED_FN bool is_f32_sum() const {
    return how == Update::sum && is_float && value_bytes == 4;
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

struct BinLayout {
  u32 near = 0;           ///< The first so many bins are in shared memory,
  int shift = 0;          ///< each with 2^shift copies side by side,
  u32 at = 0;             ///< from this byte on.
  u64 wide_at = nowhere;  ///< An f64 for each of the others, in `Launch::counters`.
};

struct GroupLayout {
  int shift;  ///< There are 2^shift slots.
  u32 at;
};

class GpuPlaces {
 public:
  /// `room` is the shared memory for each target.
  KILN_SHARED_FN GpuPlaces(i64 n, u32 blocks, int room, int state_bytes)
      : counters(states_bytes(1, int(PostedTotals{blocks}.end(state_bytes)))), n_(n), room_(room) {}

  KILN_SHARED_FN BinLayout take(Binned target) {
    BinLayout layout{.at = shared};
    if (!target.has_cells()) return layout;
    const u32 cell = target.how == Update::count ? 4 : target.value_bytes;
    const u32 cells = room_ / cell;
    layout.near = u32(lesser(u64(cells), target.size));
    const u32 for_copies = lesser(cells, tuning::copies_bytes / cell);
    while (layout.shift < tuning::most_copies_shift &&
           layout.near << (layout.shift + 1) <= for_copies)
      ++layout.shift;
    shared += u32(states_bytes(layout.near << layout.shift, int(cell)));
    if (layout.near < target.size && target.needs_wide_sums(n_)) {
      layout.wide_at = counters;
      counters += (target.size - layout.near) * sizeof(f64);
    }
    return layout;
  }

  /// A slot is a state, a key and a cell. A counter comes last.
  KILN_SHARED_FN GroupLayout take(int key_bytes, int value_bytes) {
    const u32 slot = 4 + key_bytes + value_bytes;
    GroupLayout layout{tuning::most_group_slots_shift, shared};
    while ((slot << layout.shift) + 16 > room_) --layout.shift;
    shared += (slot << layout.shift) + 16;
    return layout;
  }

  u32 shared = 0;  ///< The bytes that are taken so far.
  u64 counters;

 private:
  i64 n_;
  u32 room_;
};

/// In `Launch::scratch`.
struct CpuBinLayout {
  int tables = 0;  ///< One for each thread; or one that they share; or none beside the target.
  u64 at = 0;
  u64 table_bytes = 0;
  u64 held_at = 0;  ///< For each thread, the update that it holds back from the shared bins.
};

class CpuPlaces {
 public:
  static constexpr u64 held_bytes = 128;
  /// A key, a cell, and whether it is taken.
  static constexpr u64 group_bytes = 24 << tuning::cpu_group_slots_shift;

  KILN_SHARED_FN CpuPlaces(i64 n, int workers, int state_bytes)
      : bytes(whole_lines(chunk_totals_bytes(state_bytes))), n_(n), workers_(workers) {}

  KILN_SHARED_FN CpuBinLayout take(Binned target) {
    const bool is_wide = target.needs_wide_sums(n_);
    const bool is_own = target.has_cells() && workers_ > 1 &&
                        target.size * workers_ * tuning::cpu_elements_per_bin <= u64(n_);
    const u64 cell = target.is_f32_sum() ? sizeof(f64) : target.value_bytes;
    CpuBinLayout layout{is_own ? workers_ : int(is_wide), bytes, whole_lines(target.size * cell)};
    layout.held_at = bytes + layout.tables * layout.table_bytes;
    bytes = layout.held_at + workers_ * held_bytes;
    return layout;
  }

  /// Gives the first of the threads' tables.
  KILN_SHARED_FN u64 take_groups() {
    return (bytes += workers_ * group_bytes) - workers_ * group_bytes;
  }

  u64 bytes;

 private:
  static KILN_SHARED_FN u64 whole_lines(u64 count) { return divide_up(i64(count), 128) * 128; }

  i64 n_;
  int workers_;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
