// Lets a tile with few runs leave without a look-back, which would take half of its time.
//
// The tile parks the cells of its tails in scratch. A second pass, over a note for each stretch,
// numbers those runs and stores them. Tiles with many runs look back as usual, beside the others.
#pragma once

#include "families/segments/cuda/stretch.cuh"
#include "kernels/cuda/look_back.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// In `Launch::scratch`, if there is any: a note for each stretch, and then their cells.
template <class Row>
class Parking {
  using Stretch = SegmentStretch<Row>;
  using Cell = typename Stretch::Cell;
  using Carry = Carrying<typename Row::Fold, i64, false>;
  static constexpr int room = tuning::SegmentTiling(Row::shape, true).most_parked();
  static constexpr int warps = tuning::segments_threads / 32;

  struct Note {
    typename Carry::State carry;
    int parked;
  };
  static_assert(sizeof(Note) <= stretch_note_bytes(Row::shape));

 public:
  KILN_FN explicit Parking(const Launch& launch)
      : notes_(static_cast<Note*>(launch.scratch)),
        stretches_(divide_up(launch.planned, tuning::SegmentTiling(Row::shape, true).tile()) *
                   warps) {}

  /// `through` is what the lanes up to this one hand on. Says whether the tile is done. All threads
  /// call.
  template <class Chain>
  KILN_FN bool park(const Chain& chain, const Stretch& stretch,
                    const typename Carry::State& through) const {
    if (notes_ == nullptr) return false;
    const i64 number = chain.tile() * warps + warp_id();
    const bool parks =
        __syncthreads_and(through.ends <= room) && !chain.closes_group() && !chain.is_last();
    if (lane_id() == 31) notes_[number] = {through, parks ? int(through.ends) : 0};
    if (!parks) return false;
    chain.template pass_on<tuning::segments_threads>(from_lane(through, 31));
    const auto earlier_lanes = from_lane_below(through, 1);
    if (lane_id() > 0) stretch.prepend(earlier_lanes);
    Cell* next = cells_of(number) + (through.ends - stretch.tails());
    stretch.each_own_tail([&](const Cell& tail) { *next++ = tail; });
    return true;
  }

  /// A thread finds what comes before one stretch. Its warp then stores the runs of 32 stretches,
  /// with a lane for each run.
  KILN_FN void store_runs(const Launch& launch, const Row& row) const {
    constexpr int batch = sizeof(Cell) <= 16 ? 8 : 1;
    const LookBack<Carry> chain(launch);
    const i64 number = chain.tile() * tuning::segments_threads + threadIdx.x;
    const Note note = number < stretches_ ? notes_[number] : Note{Carry::identity(), 0};
    const auto before = carry_before<Carry>(chain, warp_inclusive_scan<Carry>(note.carry));
    if (__all_sync(all_lanes, note.parked == 0)) return;
    _Pragma("unroll 1")
    for (int first = 0; first < 32; first += batch) {
      Cell tails[batch] = {};
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (lane_id() < from_lane(note.parked, first + k))
          tails[k] = cells_of(number - lane_id() + first + k)[lane_id()];
      }
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        const auto earlier = from_lane(before, first + k);
        const auto own = Stretch::state_in(tails[k]);
        if (lane_id() < from_lane(note.parked, first + k))
          Stretch::store_run(row, earlier.ends + lane_id(), tails[k],
                             lane_id() == 0 ? Row::Fold::combine(earlier, own) : own);
      }
    }
  }

 private:
  KILN_FN Cell* cells_of(i64 stretch) const {
    return reinterpret_cast<Cell*>(notes_ + stretches_) + stretch * room;
  }

  Note* notes_;
  i64 stretches_;
};

/// The second pass.
template <class Given>
KILN_FN void store_parked_runs(const Launch& given, Given operands) {
  using Row = Segmented<Given>;
  const Launch launch = begin_row(given, operands);
  Parking<Row>(launch).store_runs(launch, Row{operands});
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
