// Segments of any lengths, with the work split by elements. A thread folds what follows the last
// end in its tile, waits for what the earlier tiles hand on, and then finishes the tile's segments.
//
// A tile looks at the next one's first key before that one may write, so an output may be an input.
#pragma once

#include "families/segments/cpu/fold_range.hpp"
#include "kernels/cpu/look_back.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
class SegmentTile {
  using Fold = typename Row::Fold;
  using State = typename Row::State;

 public:
  using Carry = Carrying<Fold, u32, false>;
  using Places = Carrying<FoldOf<NoFold>, i64, true>;

  KILN_FN SegmentTile(const Row& row, i64 n, i64 tile)
      : row_(row),
        n_(n),
        covered_(lesser(row.covered(n).end, n)),
        tile_(tile),
        begin_(tile * tuning::cpu_segment_tile),
        end_(lesser(n, begin_ + tuning::cpu_segment_tile)) {}

  KILN_FN void run_runs(LookBack<Carry>& totals, LookBack<Places>& places) const {
    const auto keys = row_.keys();
    const bool ends_at_edge = end_ == n_ || keys[end_ - 1] != keys[end_];
    u32 ends = ends_at_edge;
    for (i64 i = begin_ + 1; i < end_; i += tuning::cpu_block) {
      prefetch_elements<tuning::cpu_block>(get<Row::Source::key>(row_.operands) + i);
      ends += changes(keys, i, lesser(end_, i + tuning::cpu_block));
    }
    i64 rest = ends == 0 ? begin_ : end_ - !ends_at_edge;
    while (ends > 0 && !ends_at_edge && keys[rest - 1] == keys[rest]) --rest;

    const auto before = places.prefix(tile_, {{}, {rest}, ends});
    Segment at{before.ends, before.start};
    const Segment last = ends > 0 ? Segment{at.segment + ends, rest} : at;
    State total = totals.prefix(tile_, {fold(last, rest, end_), {}, ends});
    if (ends * tuning::cpu_long_run < rest - begin_) take_long_runs(at, total, rest);
    else if constexpr (folds_masked<Row>) take_listed_runs(at, total, rest);
    else take_short_runs(at, total, rest);
    if constexpr (Row::has_values) finish(at, total, rest, end_);
  }

  KILN_FN void run_cuts(LookBack<Carry>& totals) const {
    const auto cuts = row_.cuts();
    const auto span = row_.covered(n_);
    const i64 low = op::clip(span.begin, begin_, end_);
    const i64 high = op::clip(span.end, low, end_);
    const i64 first = first_segment(cuts, begin_, n_);
    const i64 last = end_ == n_ ? cuts.count : first_segment(cuts, end_, n_);
    const Segment open{last, cuts[last]};
    const i64 rest = op::clip(open.start, low, high);
    State total = totals.prefix(tile_, {fold(open, rest, high), {}, last > first});
    cuts.visit([&](const auto ends) KILN_INLINE {
      for (i64 segment = first; segment < last; ++segment) {
        const Segment at{segment, ends[segment]};
        const i64 end = ends[segment + 1];
        const i64 from = greater(at.start, low);
        cuts.require(at.start <= end);
        row_.each_input([&](auto* data, auto)
                            KILN_INLINE { prefetch_elements<1>(data + lesser(from, high)); });
        row_.store_ends(segment, row_.ends(at, {{finish(at, total, from, lesser(end, high))}}, {}));
        total = Fold::identity();
      }
    });
    if constexpr (Row::has_values) finish(open, total, rest, high);
  }

 private:
  /// Each takes the elements up to `rest`, where a run ends, and leaves `at` at the next.
  KILN_FN void take_short_runs(Segment& at, State& total, i64 rest) const {
    const auto keys = row_.keys();
    for (i64 i = begin_; i < rest; ++i) {
      const auto in = row_.inputs(i);
      const bool is_tail = i + 1 == rest || keys[i] != keys[i + 1];
      take(i, at, in, total);
      // Whether a run ends cannot be predicted, so every element stores, and the last one stays.
      if (!Row::shape.gathers || is_tail) row_.store_ends(at.segment, row_.ends(at, {{total}}, in));
      const State choices[] = {total, Fold::identity()};
      total = choices[is_tail];
      at = {at.segment + is_tail, is_tail ? i + 1 : at.start};
    }
  }

  KILN_FN void take_listed_runs(Segment& at, State& total, i64 rest) const {
    const auto keys = row_.keys();
    i64 from = begin_;
    const auto take_to = [&](i64 to) KILN_INLINE {
      const State whole = finish(at, total, from, to);
      row_.store_ends(at.segment, row_.ends(at, {{whole}}, row_.inputs(from)));
      total = Fold::identity();
      at = {at.segment + 1, from = to};
    };
    for (i64 first = begin_ + 1; first < rest; first += tuning::cpu_block) {
      int starts[tuning::cpu_block];
      int count = 0;
      for (int k = 0, last = int(lesser(rest - first, i64(tuning::cpu_block))); k < last; ++k) {
        starts[count] = k;
        count += keys[first + k - 1] != keys[first + k];
      }
      for (int k = 0; k < count; ++k) take_to(first + starts[k]);
    }
    if (from < rest) take_to(rest);
  }

  KILN_FN void take_long_runs(Segment& at, State& total, i64 rest) const {
    const auto keys = row_.keys();
    for (i64 from = begin_; from < rest; from = at.start) {
      const auto in = row_.inputs(from);
      i64 to = from + 1;
      to = skip_equal<tuning::cpu_segment_lanes>(
          keys, skip_equal<tuning::cpu_block / 2>(keys, to, rest), rest);
      while (to < rest && keys[to - 1] == keys[to]) ++to;
      row_.store_ends(at.segment, row_.ends(at, {{finish(at, total, from, to)}}, in));
      total = Fold::identity();
      at = {at.segment + 1, to};
    }
  }

  template <int Step>
  static KILN_FN i64 skip_equal(const auto& keys, i64 from, i64 limit) {
    while (from + Step <= limit && changes(keys, from, from + Step) == 0) from += Step;
    return from;
  }

  /// How many of these keys differ from the one before.
  static KILN_FN u32 changes(const auto& keys, i64 from, i64 to) {
    u32 count = 0;
    _Pragma("GCC unroll 1")
    for (i64 i = from; i < to; ++i) count += keys[i - 1] != keys[i];
    return count;
  }

  KILN_FN State fold(Segment at, i64 from, i64 to) const {
    return fold_range<Fold>(row_, Phase<0>{}, at, {}, from, to);
  }

  KILN_FN void take(i64 i, Segment at, const typename Row::In& in, State& total) const {
    const State before = total;
    total = Fold::combine(before, row_.terms(Phase<0>{}, i, at, {}, in));
    store_one(row_, i, row_.scanned(i, at, total, before, in));
  }

  /// Goes on with a segment from `total`.
  KILN_FN State finish(Segment at, State total, i64 from, i64 to) const {
    constexpr int group = tuning::cpu_scan_group;
    constexpr int lanes = tuning::cpu_segment_lanes;
    if constexpr (Row::has_values) {
      for (; from + group <= to; from += group) total = take_group(from, at, total);
    } else if (folds_masked<Row> && from <= to && to + lanes <= covered_) {
      const i64 rest = to - (to - from) % lanes;
      if (rest > from) total = Fold::combine(total, fold(at, from, rest));
      return Fold::combine(total, fold_masked(row_, at, rest, int(to - rest)));
    } else if (to - from >= lanes) {
      return Fold::combine(total, fold(at, from, to));
    }
    for (i64 i = from; i < to; ++i) {
      KILN_STAY_SCALAR;
      take(i, at, row_.inputs(i), total);
    }
    return total;
  }

  /// Scans a group by itself, so that the next one waits for a single step of this one.
  KILN_FN State take_group(i64 first, Segment at, const State& before) const {
    row_.each_input([&](auto* data, auto) KILN_INLINE { prefetch_elements<1>(data + first); });
    State own = Fold::identity();
    State earlier = before;
    KILN_UNROLL
    for (int k = 0; k < tuning::cpu_scan_group; ++k) {
      const auto in = row_.inputs(first + k);
      own = Fold::combine(own, row_.terms(Phase<0>{}, first + k, at, {}, in));
      const State through = Fold::combine(before, own);
      store_one(row_, first + k, row_.scanned(first + k, at, through, earlier, in));
      earlier = through;
    }
    return earlier;
  }

  const Row row_;
  i64 n_;
  i64 covered_;  ///< Where the last segment ends.
  i64 tile_;
  i64 begin_;
  i64 end_;
};

template <class Given>
inline void segments(const Launch& launch, Given operands) {
  using Row = Segmented<Given>;
  using Tile = SegmentTile<Row>;
  operands.resolve();
  const Row row{operands};
  LookBack<typename Tile::Carry> totals(Tile::Carry::identity());
  LookBack<typename Tile::Places> places(Tile::Places::identity());
  // Without elements there may still be empty segments.
  const i64 tiles = greater(divide_up(launch.n, tuning::cpu_segment_tile), i64(!Row::has_runs));
  totals.run(launch.threads, tiles, [&](i64 tile) {
    if constexpr (Row::has_runs) Tile(row, launch.n, tile).run_runs(totals, places);
    else Tile(row, launch.n, tile).run_cuts(totals);
  });
  row.store_count(places.total().ends);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
