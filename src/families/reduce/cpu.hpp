// A map whose elements also feed folds. The input is cut into chunks by its length alone, and each
// chunk is folded in a fixed shape, so a result has the same bits at any thread count.
#pragma once

#include "kernels/cpu/columns.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Every `cpu_lanes`-th element goes to the same lane.
template <class Row>
inline typename Row::State fold_in_any_order(const Row& row, i64 begin, i64 end) {
  using Fold = typename Row::Fold;
  Columns<typename Row::State, tuning::cpu_lanes> lanes;
  for (int lane = 0; lane < tuning::cpu_lanes; ++lane) lanes.set(lane, Fold::identity());
  const auto take = [&](const Row block, i64 first, i64 count) KILN_INLINE {
    each_element(block, first, count, [&](i64 group, int lane, auto element) KILN_INLINE {
      store_one(block, first + group + lane, element.values);
      lanes.set(lane, Fold::combine(lanes[lane], element.term));
    });
  };
  if constexpr (IsFed<Row>) each_block(row, begin, end, take);
  else take(row, begin, end - begin);
  KILN_UNROLL
  for (int half = tuning::cpu_lanes / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane)
      lanes.set(lane, Fold::combine(lanes[lane], lanes[lane + half]));
  }
  return lanes[0];
}

/// The terms of a block are combined with their neighbours, level by level.
template <class Row>
inline typename Row::State fold_in_order(const Row& row, i64 begin, i64 end) {
  using Fold = typename Row::Fold;
  constexpr int size = tuning::cpu_block;
  Columns<typename Row::State, 2 * size> tree;
  auto total = Fold::identity();
  each_block(row, begin, end, [&](const auto& block, i64 first, int count) KILN_INLINE {
    each_element(block, first, count, [&](i64 group, int lane, auto element) KILN_INLINE {
      store_one(block, first + group + lane, element.values);
      tree.set(size + group + lane, element.term);
    });
    for (int k = count; k < size; ++k) tree.set(size + k, Fold::identity());
    _Pragma("GCC unroll 1")
    for (i64 level = size / 2; level > 0; level /= 2) {
      KILN_INDEPENDENT
      for (i64 k = level; k < 2 * level; ++k)
        tree.set(k, Fold::combine(tree[2 * k], tree[2 * k + 1]));
    }
    total = Fold::combine(total, tree[1]);
  });
  return total;
}

template <class Row>
inline void reduce(const Launch& launch, Row row) {
  row.resolve();
  run_ranges(launch, row, [&](i64 begin, i64 end) {
    if constexpr (Row::Fold::commutes) return fold_in_any_order(row, begin, end);
    else return fold_in_order(row, begin, end);
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
