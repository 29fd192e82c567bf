// Single-pass scan by decoupled look-back (Merrill and Garland 2016). Each warp holds a stretch of
// the tile in shared memory until the total of everything before it is known. Global memory is read
// and written in whole lines; in between, each lane walks a run of consecutive elements, so the
// warp scans only once.
//
// A tile is read whole before any of it is written, so the output may be one of the inputs.
#pragma once

#include "families/scan/initial.hpp"
#include "families/scan/tuning.hpp"
#include "kernels/cuda/look_back.cuh"
#include "kernels/cuda/stretch.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
struct ScanStretch {
  using Fold = typename Row::Fold;
  using State = typename Row::State;
  static constexpr tuning::ScanTiling tiling{Row::shape};
  static constexpr int width = tiling.width;
  static constexpr bool stages_inputs = tiling.stages_inputs;
  /// Where a state does not fit a cell, the run is evaluated again instead: that costs less than
  /// having fewer elements in flight.
  static constexpr bool holds_prefixes = sizeof(State) <= tiling.cell;

  using Reader = Stretch<Row, tiling.packs, width>;
  using Cell = Bytes<tiling.cell>;
  using Cells = Pack<Cell, width>;

  const Row& row;
  Reader reader;
  Cells* cells;

  /// Gives the total of this lane's run.
  template <bool Whole>
  KILN_FN State read() const {
    stage<Whole>();
    __syncwarp();
    return walk<Whole, holds_prefixes>(Fold::identity(),
                                       [](const State& prefix) { return prefix; });
  }

  /// `before` is the total of everything before this lane's run.
  template <bool Whole>
  KILN_FN void write(const State& before) const {
    if constexpr (!holds_prefixes) {
      walk<Whole, true>(before, [&](const State& prefix) { return row.finished(prefix); });
    }
    __syncwarp();
    const int packs = reader.template packs<Whole>();
    constexpr int unrolled = Whole ? tiling.packs : 1;
#pragma unroll unrolled
    for (int p = 0; p < packs; ++p) {
      const int at = p * 32 + lane_id();
      const Cells pack = cells[at];
      typename Row::Out out[width];
      if constexpr (holds_prefixes) {
        const State owners = from_lane(before, at / packs);
        KILN_UNROLL
        for (int k = 0; k < width; ++k)
          out[k] = row.finished(Fold::combine(owners, recast<State>(pack.lanes[k])));
      } else {
        KILN_UNROLL
        for (int k = 0; k < width; ++k) out[k] = recast<typename Row::Out>(pack.lanes[k]);
      }
      const Launch& launch = reader.launch;
      const i64 i = reader.start + at * width;
      if (Whole || (launch.aligned && reader.template has<Whole>(at * width + width - 1)))
        Packs<Row, width, true>::store(row, i, launch.n, out);
      else Packs<Row, width, false>::store(row, i, launch.n, out);
    }
  }

 private:
  template <bool Whole>
  KILN_FN State term(int offset, const typename Row::In& in) const {
    return reader.template has<Whole>(offset) ? row.element(reader.start + offset, in).term
                                              : Fold::identity();
  }

  template <bool Whole>
  KILN_FN void stage() const {
    if constexpr (stages_inputs && Reader::can_copy) {
      reader.template copy<Whole>(cells);
    } else {
      reader.template each_pack<Whole>([&](int offset, const auto& in) {
        Cells pack;
        KILN_UNROLL
        for (int k = 0; k < width; ++k) {
          if constexpr (stages_inputs) pack.lanes[k] = recast<Cell>(in[k]);
          else pack.lanes[k] = recast<Cell>(term<Whole>(offset + k, in[k]));
        }
        cells[offset / width] = pack;
      });
    }
  }

  /// Adds this lane's run to `total`. With `Rewrites`, each cell becomes f of its prefix.
  template <bool Whole, bool Rewrites, class F>
  KILN_FN State walk(State total, F f) const {
    const int packs = reader.template packs<Whole>();
    constexpr int unrolled = Whole ? tiling.packs : 1;
#pragma unroll unrolled
    for (int p = 0; p < packs; ++p) {
      const int at = lane_id() * packs + p;
      Cells pack = cells[at];
      KILN_UNROLL
      for (int k = 0; k < width; ++k) {
        const State earlier = total;
        if constexpr (stages_inputs)
          total = Fold::combine(
              total, term<Whole>(at * width + k, recast<typename Row::In>(pack.lanes[k])));
        else total = Fold::combine(total, recast<State>(pack.lanes[k]));
        if constexpr (Rewrites)
          pack.lanes[k] = recast<Cell>(f(Row::Source::inclusive ? total : earlier));
      }
      if constexpr (Rewrites) cells[at] = pack;
    }
    return total;
  }
};

template <class Row>
KILN_FN void scan(const Launch& given, Row row) {
  using Fold = typename Row::Fold;
  using S = ScanStretch<Row>;
  constexpr int threads = tuning::scan_threads;
  __shared__ typename S::Cells tile[threads / 32][32 * S::tiling.packs];
  const Launch launch = begin_row(given, row);
  const auto initial = initial_state(row);
  const LookBack<Fold> chain(launch);
  const S stretch{row, {launch, row, chain.tile() * (threads / 32) + warp_id()}, tile[warp_id()]};
  const bool whole = stretch.reader.is_whole();

  const auto through = warp_inclusive_scan<Fold>(whole ? stretch.template read<true>()
                                                       : stretch.template read<false>());
  auto before = Fold::combine(initial, chain.template prefix<threads>(from_lane(through, 31)));
  const auto earlier_lanes = from_lane_below(through, 1);
  if (lane_id() > 0) before = Fold::combine(before, earlier_lanes);

  if (whole) stretch.template write<true>(before);
  else if (stretch.reader.start < launch.n) stretch.template write<false>(before);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
