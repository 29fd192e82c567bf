#pragma once

#include "families/segments/row.hpp"
#include "kernels/cpu/columns.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Fold, class Row, int Number>
KILN_BULKY_FN typename Fold::State fold_in_lanes(const Row& given, Phase<Number> phase, Segment at,
                                                 const typename Row::Totals totals, i64 begin,
                                                 i64 end) {
  constexpr int count = tuning::cpu_segment_lanes;
  const Row row = given;
  Columns<typename Fold::State, count> lanes;
  for (int lane = 0; lane < count; ++lane) lanes.set(lane, Fold::identity());
  for (i64 first = begin; first < end; first += count) {
    row.each_input([&](auto* data, auto) KILN_INLINE { prefetch_elements<count>(data + first); });
    KILN_INDEPENDENT
    _Pragma("GCC unroll 1")
    for (int lane = 0; lane < count; ++lane) {
      const i64 i = first + lane;
      lanes.set(lane, Fold::combine(lanes[lane], row.terms(phase, i, at, totals, row.inputs(i))));
    }
  }
  KILN_UNROLL
  for (int half = count / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane)
      lanes.set(lane, Fold::combine(lanes[lane], lanes[lane + half]));
  }
  return lanes[0];
}

/// Whether a row's terms may be computed for neighbours too, and dropped.
template <class Row>
constexpr bool folds_masked =
    Row::folds && Row::Fold::commutes && !Row::has_values && !Row::shape.gathers;

/// The total of `count` elements, at most a vector's lanes, without a branch on that number. The
/// whole vector must lie within the inputs.
template <class Row>
KILN_FN typename Row::State fold_masked(const Row& row, Segment at, i64 first, int count) {
  using Fold = typename Row::Fold;
  constexpr int size = tuning::cpu_segment_lanes;
  Columns<typename Row::State, size> lanes;
  KILN_INDEPENDENT
  _Pragma("GCC unroll 1")
  for (int lane = 0; lane < size; ++lane) {
    const auto term = row.terms(Phase<0>{}, first + lane, at, {}, row.inputs(first + lane));
    lanes.set(lane, lane < count ? term : Fold::identity());
  }
  KILN_UNROLL
  for (int half = size / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane)
      lanes.set(lane, Fold::combine(lanes[lane], lanes[lane + half]));
  }
  return lanes[0];
}

/// One phase's total over part of a segment, in a shape that depends on that part's length alone.
template <class Fold, class Row, int Number>
KILN_FN typename Fold::State fold_range(const Row& row, Phase<Number> phase, Segment at,
                                        const typename Row::Totals& totals, i64 begin, i64 end) {
  auto total = Fold::identity();
  if constexpr (Fold::commutes && Fold::State::size > 0) {
    if (end - begin >= tuning::cpu_segment_lanes) {
      const i64 rest = end - (end - begin) % tuning::cpu_segment_lanes;
      total = fold_in_lanes<Fold>(row, phase, at, totals, begin, rest);
      begin = rest;
    }
  }
  for (i64 i = begin; i < end; ++i) {
    KILN_STAY_SCALAR;
    total = Fold::combine(total, row.terms(phase, i, at, totals, row.inputs(i)));
  }
  return total;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
