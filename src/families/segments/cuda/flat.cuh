// Segments of any lengths, with the work split by elements: a stretch for each warp.
//
// A row that writes each element, or that counts runs, looks back for what the earlier tiles hand
// on. A tile writes only after those have read, so an output may be one of the inputs. A reduction
// by offsets waits for nobody: a small last pass finishes the segments that cross from one stretch
// to another.
#pragma once

#include "families/segments/cuda/parking.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// In `Launch::scratch`, for each stretch of a row with offsets, and for the one after.
template <class Row>
struct StretchNote {
  using Carry = Carrying<typename Row::Fold, u32, false>;
  i64 first;  ///< Of the segments that end in it.
  typename Carry::State carry;
  typename Row::State head;  ///< Its part of a segment that began earlier.

  static KILN_FN StretchNote* at(const Launch& launch, i64 number) {
    static_assert(sizeof(StretchNote) <= stretch_note_bytes(Row::shape));
    return static_cast<StretchNote*>(launch.scratch) + number;
  }
};

template <class Row>
KILN_FN i64 stretch_size(const Launch& launch) {
  return 32 * launch.grain * tuning::SegmentTiling(Row::shape, Row::has_runs).width;
}

template <class Row>
KILN_FN void segments_in_turn(const Launch& launch, const Row& row) {
  using Fold = typename Row::Fold;
  /// A run's number and start must be known before its terms, which takes a look-back of its own.
  constexpr bool locates_runs = Row::has_runs && Row::Source::locates;
  using Count = Choose<locates_runs || (Row::has_runs && Row::has_ends), i64, u32>;
  using Carry = Carrying<Fold, Count, locates_runs>;

  LookBack<Carry, 1 + locates_runs> chain(launch);
  const i64 number = chain.tile() * (tuning::segments_threads / 32) + warp_id();
  SegmentStretch<Row> stretch(launch, row, number);
  if constexpr (Row::has_runs) stretch.find_tails(0, 0);
  else if constexpr (Row::has_offsets)
    stretch.find_tails(StretchNote<Row>::at(launch, number)->first,
                       StretchNote<Row>::at(launch, number + 1)->first);
  else
    stretch.find_tails(first_segment(row.cuts(), stretch.start(), launch.n),
                       first_segment(row.cuts(), stretch.end(), launch.n));
  const Count tails = stretch.tails();

  Segment at{};
  if constexpr (locates_runs) {
    const auto before = carry_before<Carry>(
        chain, warp_inclusive_scan<Carry>({Fold::identity(), {stretch.after_tails()}, tails}));
    at = {before.ends, before.start};
    chain.next_round();
  } else if constexpr (Row::Source::locates) {
    at = stretch.locate();
  }
  const auto own = stretch.template walk<!Row::has_values>(Fold::identity(), at);
  const auto through = warp_inclusive_scan<Carry>({own, {}, tails});
  if constexpr (Row::has_runs && !Row::has_values && !locates_runs) {
    if (Parking<Row>(launch).park(chain, stretch, through)) return;
  }
  const auto before = carry_before<Carry>(chain, through);
  if constexpr (Row::has_values) stretch.template walk<true>(before, at);
  else stretch.prepend(before);

  __syncwarp();
  if constexpr (Row::has_values) stretch.write_values();
  if constexpr (Row::has_ends && Row::has_runs)
    stretch.write_runs(from_lane(before.ends, 0), before.ends);
  else if constexpr (Row::has_ends) stretch.write_segments(nullptr);
  if (chain.is_last() && threadIdx.x == tuning::segments_threads - 1)
    row.store_count(before.ends + tails);
}

template <class Row>
KILN_FN void segments_apart(const Launch& launch, const Row& row) {
  using Carry = typename StretchNote<Row>::Carry;
  const i64 number = i64(blockIdx.x) * (tuning::segments_threads / 32) + warp_id();
  auto* note = StretchNote<Row>::at(launch, number);
  SegmentStretch<Row> stretch(launch, row, number);
  stretch.find_tails(note[0].first, note[1].first);
  const auto own = stretch.template walk<true>(Row::Fold::identity(),
                                               Row::Source::locates ? stretch.locate() : Segment{});
  const auto through = warp_inclusive_scan<Carry>({own, {}, u32(stretch.tails())});
  const auto earlier_lanes = from_lane_below(through, 1);
  if (lane_id() > 0) stretch.prepend(earlier_lanes);
  if (lane_id() == 31) note->carry = through;
  __syncwarp();
  stretch.write_segments(&note->head);
}

template <class Given>
KILN_FN void segments(const Launch& given, Given operands) {
  using Row = Segmented<Given>;
  const Launch launch = begin_row(given, operands);
  if constexpr (Row::has_offsets && !Row::has_values) segments_apart(launch, Row{operands});
  else segments_in_turn(launch, Row{operands});
}

/// The pass before that one, with a thread for each note.
template <class Given>
KILN_FN void find_first_segments(const Launch& launch, const Given& operands) {
  using Row = Segmented<Given>;
  await_earlier_work();
  const i64 number = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  StretchNote<Row>::at(launch, number)->first =
      first_segment(Row{operands}.cuts(), number * stretch_size<Row>(launch), launch.n);
}

/// The pass after `segments_apart`, with the same threads.
template <class Given>
KILN_FN void join_stretches(const Launch& given, Given operands) {
  using Row = Segmented<Given>;
  using Carry = typename StretchNote<Row>::Carry;
  const Launch launch = begin_row(given, operands);
  const Row row{operands};
  const LookBack<Carry> chain(launch);
  const i64 number = chain.tile() * tuning::segments_threads + threadIdx.x;
  const i64 start = number * stretch_size<Row>(launch);
  const auto* note = StretchNote<Row>::at(launch, number);
  const bool is_used = start < launch.n || number == 0;
  const auto before = carry_before<Carry>(
      chain, warp_inclusive_scan<Carry>(is_used ? note->carry : Carry::identity()));
  if (!is_used || note[0].first >= note[1].first) return;
  const Segment at{note->first, row.cuts()[note->first]};
  if (at.start < start)
    row.store_ends(at.segment, row.ends(at, {{Row::Fold::combine(before, note->head)}}, {}));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
