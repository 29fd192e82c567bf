// Segments of one width, whose elements may use their segment's totals. A group of threads reads a
// segment once, into registers, and folds it phase by phase. A segment too wide for a block is cut
// into pieces, and each phase is then a launch.
//
// Which thread takes an element depends on the width alone, so the bits are the same on every run.
#pragma once

#include "families/segments/row.hpp"
#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// One thread's `Count` packs of a segment, as far as they lie before `end`. If a fold does not
/// commute, they are consecutive from `first` on. If not, a group of `size` threads starts there,
/// and takes the packs in turn; or single elements, if the width keeps packs from being aligned.
template <class Row, int Count>
class HeldPacks {
 public:
  static constexpr int width = tuning::pack(Row::shape.widest);

  KILN_FN HeldPacks(const Launch& launch, const Row& row, Segment at, i64 first, int size, i64 end)
      : row_(row),
        at_(at),
        step_(Row::shape.ordered ? width : width * size),
        gap_(Row::shape.ordered || row.cuts().width % width == 0 ? 1 : size),
        first_(first +
               (Row::shape.ordered ? 0 : (threadIdx.x & (size - 1)) * (gap_ > 1 ? 1 : width))),
        left_(int(op::clip(end - first_, i64(0), i64(1) << 30))),
        is_packed_(launch.aligned && row.cuts().width % width == 0) {
    if (is_packed_) {
      each_pack([&](int p) { Packs<Row, width, true>::load(row_, index(p, 0), 0, in_[p]); });
    } else {
      each_pack([&](int p) {
        KILN_UNROLL
        for (int k = 0; k < width; ++k) {
          if (has(p, k)) in_[p][k] = row_.inputs(index(p, k));
        }
      });
    }
  }

  template <class Fold, int Number>
  KILN_FN typename Fold::State fold(Phase<Number> phase, const typename Row::Totals& totals) const {
    auto total = Fold::identity();
    KILN_UNROLL
    for (int p = 0; p < Count; ++p) {
      if (p * step_ >= left_) break;
      typename Fold::State terms[width];
      KILN_UNROLL
      for (int k = 0; k < width; ++k) {
        terms[k] = Fold::identity();
        if (has(p, k)) terms[k] = row_.terms(phase, index(p, k), at_, totals, in_[p][k]);
      }
      total = Fold::combine(total, fold_pairwise<Fold, width>(terms));
    }
    return total;
  }

  KILN_FN void store(const typename Row::Totals& totals) const {
    KILN_UNROLL
    for (int p = 0; p < Count; ++p) {
      if (p * step_ >= left_) break;
      typename Row::Out out[width] = {};
      KILN_UNROLL
      for (int k = 0; k < width; ++k) {
        if (has(p, k)) out[k] = row_.values(index(p, k), at_, totals, in_[p][k]);
      }
      if (is_packed_) {
        Packs<Row, width, true>::store(row_, index(p, 0), 0, out);
        continue;
      }
      KILN_UNROLL
      for (int k = 0; k < width; ++k) {
        if (has(p, k)) store_one(row_, index(p, k), out[k]);
      }
    }
  }

 private:
  KILN_FN i64 index(int p, int k) const { return first_ + (p * step_ + k * gap_); }
  KILN_FN bool has(int p, int k) const { return k == 0 || p * step_ + k * gap_ < left_; }

  template <class F>
  KILN_FN void each_pack(F f) const {
    KILN_UNROLL
    for (int p = 0; p < Count; ++p) {
      if (p * step_ < left_) f(p);
    }
  }

  const Row& row_;
  Segment at_;
  int step_;  ///< From one pack to the next,
  int gap_;   ///< and from one of its elements to the next.
  i64 first_;
  int left_;
  bool is_packed_;
  typename Row::In in_[Count][width] = {};
};

/// Gives every thread the total of its aligned group of `size` threads. All threads call, once for
/// each `Use`.
template <class Fold, class Use>
KILN_FN typename Fold::State group_reduce(typename Fold::State value, int size) {
  if constexpr (Fold::State::size == 0) return value;
  __shared__ typename Fold::State totals[32];
  value = warp_reduce<Fold>(value, size);
  if (size <= 32) return from_lane(value, lane_id() & -size);
  if (lane_id() == 0) totals[warp_id()] = value;
  __syncthreads();
  const int warps = size / 32;
  return from_lane(
      warp_reduce<Fold>(totals[(warp_id() & -warps) + (lane_id() & (warps - 1))], warps), 0);
}

/// `Launch::grain` threads take a segment. If a fold does not commute, each has consecutive packs.
template <bool IsLong, class Given>
KILN_FN void held_widths(const Launch& launch, Given operands) {
  using Row = Segmented<Given>;
  constexpr int count = tuning::width_packs(Row::shape, IsLong);
  using Held = HeldPacks<Row, count>;
  await_earlier_work();
  operands.resolve();
  const Row row{operands};
  const int size = launch.grain;
  const int member = threadIdx.x & (size - 1);
  const i64 segment = (i64(blockIdx.x) * blockDim.x + threadIdx.x) >> (__ffs(size) - 1);
  const Segment at{segment, row.cuts()[segment]};
  const Held held(launch, row, at,
                  at.start + (Row::shape.ordered ? member * Held::width * count : 0), size,
                  lesser(launch.n, row.cuts()[segment + 1]));
  if (IsLong && size == tuning::long_widths_threads) {
    // The block is alone on its SM, so memory would idle while it computes.
    const i64 later = segment + tuning::widths_ahead;
    row.each_input([&](auto* data, auto) {
      prefetch_range<tuning::long_widths_threads>(
          data, row.cuts()[later] * sizeof *data,
          lesser(launch.n, row.cuts()[later + 1]) * sizeof *data);
    });
  }
  typename Row::Totals totals{};
  Row::each_phase([&]<class P, class Fold>(P phase, Fold) {
    get<P::number>(totals) = group_reduce<Fold, P>(held.template fold<Fold>(phase, totals), size);
  });
  held.store(totals);
  if (member == 0 && segment < row.cuts().count) row.store_ends(segment, row.ends(at, totals, {}));
}

template <class Row>
KILN_FN void widths(const Launch& launch, const Row& row) {
  held_widths<false>(launch, row);
}
template <class Row>
KILN_FN void long_widths(const Launch& launch, const Row& row) {
  held_widths<true>(launch, row);
}

/// A block takes one of a segment's `Launch::grain` pieces. Launch s folds phase s, from the
/// partial totals that the earlier launches left in the scratch; the last one stores.
template <class Given>
KILN_FN void split_widths(const Launch& launch, Given operands) {
  using Row = Segmented<Given>;
  using Totals = typename Row::Totals;
  constexpr int threads = tuning::long_widths_threads;
  constexpr int count = tuning::width_packs(Row::shape, false);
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
      f(Held(launch, row, at, begin + offset, threads, row.cuts()[segment + 1]));
    }
  };

  auto* partials = static_cast<Totals*>(launch.scratch);
  Totals totals{};
  Row::each_phase([&]<class P, class Fold>(P phase, Fold) {
    if (P::number > launch.stage) return;
    auto part = Fold::identity();
    if (P::number == launch.stage)
      each_step([&](const Held& held) {
        part = Fold::combine(part, held.template fold<Fold>(phase, totals));
      });
    else if (threadIdx.x < launch.grain)
      part = get<P::number>(partials[segment * launch.grain + threadIdx.x]);
    get<P::number>(totals) = group_reduce<Fold, P>(part, threads);
    if (P::number == launch.stage && threadIdx.x == 0)
      get<P::number>(partials[blockIdx.x]) = get<P::number>(totals);
  });
  if (launch.stage < Totals::size) return;
  if constexpr (Row::has_values) each_step([&](const Held& held) { held.store(totals); });
  if (begin == at.start && threadIdx.x == 0) row.store_ends(segment, row.ends(at, totals, {}));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
