// The stages of job.hpp, a launch each.
#pragma once

#include "families/join/job.hpp"
#include "families/merge/cuda/team_search.cuh"
#include "kernels/cuda/look_back.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class R>
KILN_FN void build_directory(const JoinJob& job) {
  await_earlier_work();
  Directory<R>(job).build(i64(blockIdx.x) * blockDim.x + threadIdx.x);
}

/// A warp takes 32 neighbouring left keys at a time, so its reads and writes are whole lines.
template <class R>
KILN_FN void probe(const JoinJob& job) {
  constexpr int items = tuning::probe_items;
  await_earlier_work();
  const LookBack<AddTotals> chain(job.look_back);
  const i64 first = (chain.tile() * blockDim.x + warp_id() * 32) * items + lane_id();
  const i64 n = shortened(job.left_size, job.left_length);
  const RankedKeys<R> left(job.left, job.order);
  R keys[items];
  KILN_UNROLL
  for (int k = 0; k < items; ++k) keys[k] = first + 32 * k < n ? left.key(first + 32 * k) : 0;
  const Directory<R> directory(job);
  const bool lists = lists_rows(job);
  Matches found[items];
  KILN_UNROLL
  for (int k = 0; k < items; ++k)
    found[k] = first + 32 * k < n ? directory.bucket(keys[k]) : Matches{};
  KILN_UNROLL
  for (int k = 0; k < items; ++k) {
    if (found[k].count > 0)
      prefetch(advanced(job.sorted, i64(found[k].first + found[k].count / 2) * job.order.bytes));
  }

  JoinTotals totals{};
  JoinTotals before[items];  // Within the warp. No pairs are marked by -1.
  KILN_UNROLL
  for (int k = 0; k < items; ++k) {
    found[k] = directory.matches(keys[k], found[k]);
    const i64 pairs = first + 32 * k < n ? pairs_of(job, found[k]) : 0;
    const u32 giving = __ballot_sync(all_lanes, pairs > 0);
    const int earlier = __popc(giving & lanes_below());
    const i64 through = lists ? warp_inclusive_scan<Add<i64>>(pairs) : earlier + pairs;
    before[k] = {pairs > 0 ? totals.pairs + through - pairs : -1, totals.rows + earlier};
    totals = {totals.pairs + (lists ? from_lane(through, 31) : __popc(giving)),
              totals.rows + __popc(giving)};
  }
  const JoinTotals prefix = chain.template prefix<tuning::join_threads>(totals);
  KILN_UNROLL
  for (int k = 0; k < items; ++k) {
    if (before[k].pairs >= 0)
      place_row(job, lists, AddTotals::combine(prefix, before[k]), first + 32 * k, found[k]);
  }
  if (chain.is_last() && threadIdx.x == blockDim.x - 1)
    publish(job, lists, AddTotals::combine(prefix, totals));
}

/// A load-balanced search, as in Baxter's moderngpu. Every listed row has a pair, so a tile of
/// pairs comes from at most as many rows.
KILN_FN void expand(const JoinJob& job) {
  constexpr int threads = tuning::join_threads;
  constexpr int size = threads * tuning::expand_items;
  __shared__ int
      starts[size];  // From the tile's first pair; zero for the row that reaches into it.
  __shared__ u32 lefts[size];
  __shared__ u32 matches[size];  // Of the pair at `starts`.
  __shared__ i64 bounds[2];
  await_earlier_work();
  const JoinTotals listed = *job.listed;
  for (i64 first = i64(blockIdx.x) * size; first < listed.pairs; first += i64(gridDim.x) * size) {
    const int count = int(lesser(listed.pairs - first, i64(size)));
    if (warp_id() < 2) {
      const i64 pair = first + warp_id() * (count - 1);
      const i64 after = TeamSearch<32>()(0, lesser(listed.rows, pair + 1),
                                         [&](i64 r) { return job.rows[r].first_pair <= pair; });
      if (lane_id() == 0) bounds[warp_id()] = after;
    }
    __syncthreads();
    const int rows = int(bounds[1] - bounds[0]) + 1;
    for (int r = threadIdx.x; r < rows; r += threads) {
      const JoinRow row = job.rows[bounds[0] - 1 + r];
      starts[r] = int(greater(row.first_pair - first, i64(0)));
      lefts[r] = row.left;
      matches[r] = row.first_match + u32(first + starts[r] - row.first_pair);
    }
    __syncthreads();
    u32 from_left[tuning::expand_items];
    i64 from_right[tuning::expand_items];
    KILN_UNROLL
    for (int k = 0; k < tuning::expand_items; ++k) {
      const int pair = lesser(int(k * threads + threadIdx.x), count - 1);
      const int r = BinarySearch()(1, rows, [&](int other) { return starts[other] <= pair; }) - 1;
      const u32 match = matches[r] + (pair - starts[r]);
      from_left[k] = lefts[r];
      from_right[k] = match == no_match ? -1 : i64(job.indices[match]);
    }
    KILN_UNROLL
    for (int k = 0; k < tuning::expand_items; ++k) {
      const int pair = k * threads + threadIdx.x;
      if (pair < count)
        job.to_left[first + pair] = from_left[k], job.to_right[first + pair] = from_right[k];
    }
    __syncthreads();
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
