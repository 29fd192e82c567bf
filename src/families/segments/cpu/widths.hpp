// Segments of one width, whose elements may use their segment's totals. A thread takes a segment
// through all its phases while it is in the cache. A wider one is cut into pieces by its width
// alone, and each phase is then a parallel region.
#pragma once

#include "families/segments/cpu/fold_range.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
KILN_BULKY_FN void store_range(const Row& given, Segment at, const typename Row::Totals totals,
                               i64 begin, i64 end) {
  const Row row = given;
  KILN_INDEPENDENT
  for (i64 i = begin; i < end; ++i) store_one(row, i, row.values(i, at, totals, row.inputs(i)));
}

template <class Row>
inline void whole_widths(const Launch& launch, const Row& row) {
  const Width cuts = row.cuts();
  const i64 at_once = tuning::cpu_segment_tile / cuts.width;
  parallel_for(launch.threads, divide_up(cuts.count, at_once), [&](i64 group) {
    for (i64 segment = group * at_once; segment < lesser(cuts.count, (group + 1) * at_once);
         ++segment) {
      const Segment at{segment, cuts[segment]};
      typename Row::Totals totals{};
      Row::each_phase([&]<class P, class Fold>(P phase, Fold) KILN_INLINE {
        get<P::number>(totals) =
            fold_range<Fold>(row, phase, at, totals, at.start, cuts[segment + 1]);
      });
      if constexpr (Row::has_values) store_range(row, at, totals, at.start, cuts[segment + 1]);
      row.store_ends(segment, row.ends(at, totals, {}));
    }
  });
}

/// The scratch has the totals of each segment, and then those of each piece.
template <class Row>
inline void split_widths(const Launch& launch, const Row& row) {
  const Width cuts = row.cuts();
  const i64 pieces = pieces_of(cuts.width, tuning::cpu_segment_tile);
  auto* totals = static_cast<typename Row::Totals*>(launch.scratch);
  auto* partials = totals + cuts.count;
  const auto each_piece = [&](auto f) {
    parallel_for(launch.threads, cuts.count * pieces, [&](i64 piece) {
      const Segment at{piece / pieces, cuts[piece / pieces]};
      const i64 k = piece % pieces;
      f(piece, at, at.start + cuts.width * k / pieces, at.start + cuts.width * (k + 1) / pieces);
    });
  };
  Row::each_phase([&]<class P, class Fold>(P phase, Fold) {
    each_piece([&](i64 piece, Segment at, i64 begin, i64 end) {
      get<P::number>(partials[piece]) =
          fold_range<Fold>(row, phase, at, totals[at.segment], begin, end);
    });
    for (i64 piece = 0; piece < cuts.count * pieces; ++piece) {
      auto& total = get<P::number>(totals[piece / pieces]);
      total = Fold::combine(piece % pieces == 0 ? Fold::identity() : total,
                            get<P::number>(partials[piece]));
    }
  });
  each_piece([&](i64 piece, Segment at, i64 begin, i64 end) {
    if constexpr (Row::has_values) store_range(row, at, totals[at.segment], begin, end);
    if (piece % pieces == 0) row.store_ends(at.segment, row.ends(at, totals[at.segment], {}));
  });
}

template <class Given>
inline void widths(const Launch& launch, Given operands) {
  operands.resolve();
  const Segmented<Given> row{operands};
  if (row.cuts().width <= tuning::cpu_segment_tile) whole_widths(launch, row);
  else split_widths(launch, row);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
