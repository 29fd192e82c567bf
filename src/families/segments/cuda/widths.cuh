// Segments of one width, whose elements may use their segment's totals. A group of threads reads a
// segment once, into registers, and folds it phase by phase. A segment too wide for a block is read
// again in each phase. If such segments are few, they are cut into pieces, and each phase is a
// launch.
//
// Which thread takes an element depends on the sizes alone, so the bits are the same on every run.
#pragma once

#include "families/segments/row.hpp"
#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// One thread's `Count` packs of a segment. If a fold does not commute, they are consecutive from
/// `first` on. If not, a group of `size` threads starts there, and takes the packs in turn; or
/// single elements, if the width keeps packs from being aligned.
///
/// A slot past the segment's end holds one of its elements again, and what comes of that is
/// dropped. With no branch between them, the phases share what they compute, such as the `exp` of a
/// softmax.
template <class Row, int Count>
class HeldPacks {
 public:
  static constexpr int width = tuning::pack(Row::shape.widest);

  KILN_FN HeldPacks(const Launch& launch, const Row& row, Segment at, i64 first, int member,
                    int size)
      : row_(row), at_(at), is_packed_(launch.aligned && row.cuts().width % width == 0) {
    constexpr bool ordered = Row::shape.ordered;
    const int unit = row.cuts().width % width == 0 ? width : 1;
    step_ = ordered ? width : width * size;
    gap_ = ordered || unit > 1 ? 1 : size;
    first_ = ordered ? first : first + member * unit;
    const u32 left = u32(op::clip(at.start + row.cuts().width - first_, i64(0), i64(1) << 30));
    used_ = ordered ? left : (left + unit * size - 1) / (unit * size) * unit;
    if (used_ == 0) first_ = at.start;

    if (is_packed_) {
      KILN_UNROLL
      for (int p = 0; p < Count; ++p) Packs<Row, width, true>::load(row_, index(p, 0), 0, in_[p]);
    } else {
      each_slot([&](int p, int k) { in_[p][k] = row_.inputs(index(p, k)); });
    }
  }

  KILN_FN bool is_empty() const { return used_ == 0; }

  template <class Fold, int Number>
  KILN_FN typename Fold::State fold(Phase<Number> phase, const typename Row::Totals& totals) const {
    auto total = Fold::identity();
    typename Fold::State terms[width];
    each_slot([&](int p, int k) {
      terms[k] = row_.terms(phase, index(p, k), at_, totals, in_[p][k]);
      if (!has(p, k)) terms[k] = Fold::identity();
      if (k + 1 == width) total = Fold::combine(total, fold_pairwise<Fold, width>(terms));
    });
    return total;
  }

  KILN_FN void store(const typename Row::Totals& totals) const {
    KILN_UNROLL
    for (int p = 0; p < Count; ++p) {
      typename Row::Out out[width];
      KILN_UNROLL
      for (int k = 0; k < width; ++k) out[k] = row_.values(index(p, k), at_, totals, in_[p][k]);
      if (is_packed_) {
        if (has(p, 0)) Packs<Row, width, true>::store(row_, first_ + offset(p, 0), 0, out);
        continue;
      }
      KILN_UNROLL
      for (int k = 0; k < width; ++k) {
        if (has(p, k)) store_one(row_, first_ + offset(p, k), out[k]);
      }
    }
  }

 private:
  KILN_FN u32 offset(int p, int k) const { return p * step_ + k * gap_; }
  KILN_FN bool has(int p, int k) const { return p * width + k < used_; }
  KILN_FN i64 index(int p, int k) const {
    return first_ + (has(p, k) ? offset(p, k) : is_packed_ ? k : 0);
  }

  template <class F>
  static KILN_FN void each_slot(F f) {
    KILN_UNROLL
    for (int slot = 0; slot < Count * width; ++slot) f(slot / width, slot % width);
  }

  const Row& row_;
  Segment at_;
  bool is_packed_;
  u32 step_;  ///< From one pack to the next,
  u32 gap_;   ///< and from one of its elements to the next.
  i64 first_;
  u32 used_;  ///< So many slots lie within the segment.
  typename Row::In in_[Count][width] = {};
};

/// Gives every thread the total of its group of `size` threads: a power of two, or the whole block.
/// All threads call, once for each `Use`.
template <class Fold, class Use>
KILN_FN typename Fold::State group_reduce(typename Fold::State value, int size) {
  if constexpr (Fold::State::size == 0) return value;
  if (size < 32) return from_lane(warp_reduce<Fold>(value, size), lane_id() & -size);
  value = warp_reduce<Fold>(value);
  if (size == 32) return from_lane(value, 0);
  __shared__ typename Fold::State totals[32];
  if (lane_id() == 0) totals[warp_id()] = value;
  __syncthreads();
  const int warps = size / 32;
  const int first = size == blockDim.x ? 0 : warp_id() & -warps;
  return from_lane(
      warp_reduce<Fold>(lane_id() < warps ? totals[first + lane_id()] : Fold::identity(), warps),
      0);
}

/// `Launch::grain` threads take a segment: a power of two within a warp, or the whole block.
template <int Count, class Given>
KILN_FN void held_widths(const Launch& launch, Given operands) {
  using Row = Segmented<Given>;
  using Held = HeldPacks<Row, Count>;
  await_earlier_work();
  operands.resolve();
  const Row row{operands};
  const int size = launch.grain;
  const int member = size > 32 ? threadIdx.x : threadIdx.x & (size - 1);
  const i64 own =
      size > 32 ? blockIdx.x : (i64(blockIdx.x) * blockDim.x + threadIdx.x) >> (__ffs(size) - 1);
  // The spare groups of the last warp repeat its last segment, and store nothing.
  const bool is_spare = own >= row.cuts().count;
  if (__all_sync(all_lanes, is_spare)) return;
  const i64 segment = lesser(own, row.cuts().count - 1);
  const Segment at{segment, row.cuts()[segment]};
  const Held held(launch, row, at,
                  at.start + (Row::shape.ordered ? member * Held::width * Count : 0), member, size);
  if (Count > 2 && size > tuning::widths_threads / 2) {
    // The block is alone on its SM, so memory would idle while it computes.
    const i64 later = segment + tuning::widths_ahead;
    row.each_input([&](auto* data, auto) {
      prefetch_range(data, row.cuts()[later] * sizeof *data,
                     lesser(launch.n, row.cuts()[later + 1]) * sizeof *data);
    });
  }
  typename Row::Totals totals{};
  Row::each_phase([&]<class P, class Fold>(P phase, Fold) {
    get<P::number>(totals) = group_reduce<Fold, P>(held.template fold<Fold>(phase, totals), size);
  });
  if (is_spare) return;
  held.store(totals);
  if (member == 0) row.store_ends(segment, row.ends(at, totals, {}));
}

template <class Row>
KILN_FN void widths(const Launch& launch, const Row& row) {
  held_widths<tuning::width_packs(Row::shape, 0)>(launch, row);
}
template <class Row>
KILN_FN void medium_widths(const Launch& launch, const Row& row) {
  held_widths<tuning::width_packs(Row::shape, 1)>(launch, row);
}
template <class Row>
KILN_FN void long_widths(const Launch& launch, const Row& row) {
  held_widths<tuning::width_packs(Row::shape, 2)>(launch, row);
}

/// A block takes one of a segment's `Launch::grain` pieces. Launch s folds phase s, from the
/// partial totals that the earlier launches left in the scratch; the last one stores. With one
/// piece, a single launch does it all.
template <class Given>
KILN_FN void split_widths(const Launch& launch, Given operands) {
  using Row = Segmented<Given>;
  using Totals = typename Row::Totals;
  const int threads = blockDim.x;
  constexpr int count = tuning::split_packs(Row::shape);
  using Held = HeldPacks<Row, count>;
  constexpr int run = count * Held::width;
  await_earlier_work();
  operands.resolve();
  const Row row{operands};
  const i64 segment = blockIdx.x / launch.grain;
  const Segment at{segment, row.cuts()[segment]};
  const i64 steps = divide_up(row.cuts().width, i64(launch.grain) * threads * run);
  const i64 begin = at.start + blockIdx.x % launch.grain * steps * threads * run;
  const auto each_step = [&](auto f) {
    _Pragma("unroll 1")
    for (i64 s = 0; s < steps; ++s) {
      const i64 offset = (Row::shape.ordered ? threadIdx.x * steps + s : s * threads) * run;
      const Held held(launch, row, at, begin + offset, threadIdx.x, threads);
      if (!held.is_empty()) f(held);
    }
  };

  auto* partials = static_cast<Totals*>(launch.scratch);
  const bool is_whole = launch.grain == 1;
  Totals totals{};
  Row::each_phase([&]<class P, class Fold>(P phase, Fold) {
    if (!is_whole && P::number > launch.stage) return;
    auto part = Fold::identity();
    if (is_whole || P::number == launch.stage)
      each_step([&](const Held& held) {
        part = Fold::combine(part, held.template fold<Fold>(phase, totals));
      });
    else if (threadIdx.x < launch.grain)
      part = get<P::number>(partials[segment * launch.grain + threadIdx.x]);
    get<P::number>(totals) = group_reduce<Fold, P>(part, threads);
    if (!is_whole && P::number == launch.stage && threadIdx.x == 0)
      get<P::number>(partials[blockIdx.x]) = get<P::number>(totals);
  });
  if (!is_whole && launch.stage < Totals::size) return;
  if constexpr (Row::has_values) each_step([&](const Held& held) { held.store(totals); });
  if (begin == at.start && threadIdx.x == 0) row.store_ends(segment, row.ends(at, totals, {}));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
