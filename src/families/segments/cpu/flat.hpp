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
        tile_(tile),
        begin_(tile * tuning::cpu_segment_tile),
        end_(lesser(n, begin_ + tuning::cpu_segment_tile)) {}

  KILN_FN void run_runs(LookBack<Carry>& totals, LookBack<Places>& places) const {
    const auto* keys = get<Row::Source::key>(row_.operands);
    const bool ends_at_edge = end_ == n_ || keys[end_ - 1] != keys[end_];
    u32 ends = ends_at_edge;
    for (i64 i = begin_ + 1; i < end_; ++i) ends += keys[i - 1] != keys[i];
    i64 rest = ends == 0 ? begin_ : end_ - !ends_at_edge;
    while (ends > 0 && !ends_at_edge && keys[rest - 1] == keys[rest]) --rest;

    const auto before = places.prefix(tile_, {{}, {rest}, ends});
    Segment at{before.ends, before.start};
    const Segment last = ends > 0 ? Segment{at.segment + ends, rest} : at;
    State total = totals.prefix(tile_, {fold(last, rest, end_), {}, ends});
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
    i64 from = cuts[first];
    for (i64 segment = first; segment < last; ++segment) {
      const Segment at{segment, from};
      from = cuts[segment + 1];
      cuts.require(at.start <= from);
      total = finish(at, total, greater(at.start, low), lesser(from, high));
      row_.store_ends(segment, row_.ends(at, {{total}}, {}));
      total = Fold::identity();
    }
    if constexpr (Row::has_values) finish(open, total, rest, high);
  }

 private:
  KILN_FN State fold(Segment at, i64 from, i64 to) const {
    return fold_range<Fold>(row_, Phase<0>{}, at, {}, from, to);
  }

  KILN_FN void take(i64 i, Segment at, const typename Row::In& in, State& total) const {
    total = Fold::combine(total, row_.terms(Phase<0>{}, i, at, {}, in));
    store_one(row_, i, row_.values(i, at, {{total}}, in));
  }

  /// Goes on with a segment from `total`.
  KILN_FN State finish(Segment at, State total, i64 from, i64 to) const {
    if (!Row::has_values) return from < to ? Fold::combine(total, fold(at, from, to)) : total;
    for (i64 i = from; i < to; ++i) {
      KILN_STAY_SCALAR;
      take(i, at, row_.inputs(i), total);
    }
    return total;
  }

  const Row row_;
  i64 n_;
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
