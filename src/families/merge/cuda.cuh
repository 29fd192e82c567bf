// Merges and set operations. Each block takes one tile between two cuts of path.hpp. A merge writes
// it in place; a set operation keeps some of its keys, and looks back to learn where they go.
//
// Every neighbouring pair of an input is compared on the way, so an unsorted one is always found.
#pragma once

#include "families/merge/cuda/team_search.cuh"
#include "families/merge/cuda/tile.cuh"
#include "families/merge/job.hpp"
#include "kernels/cuda/look_back.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class R, int Lanes>
KILN_FN Cut<i64> checked_cut(const TwoListJob& job, i64 tile) {
  const Cut<i64> cut = cut_of<R>(job, tile * job.tile, TeamSearch<Lanes>());
  if (!is_sorted_across<R>(job, cut)) *job.unsorted = 1;
  return cut;
}

template <class R>
KILN_FN void find_cuts(const TwoListJob& job) {
  await_earlier_work();
  const i64 tile = (i64(blockIdx.x) * blockDim.x + threadIdx.x) / tuning::cutting_lanes;
  if (tile > job.tiles) return;
  const Cut<i64> cut = checked_cut<R, tuning::cutting_lanes>(job, tile);
  if (threadIdx.x % tuning::cutting_lanes == 0) job.cuts[tile] = cut;
}

/// Loads tile `number`. It is empty if its cuts cross, as only those of unsorted lists can.
template <class Tile, class R>
KILN_FN Tile load_tile(const TwoListJob& job, typename Tile::Shared& shared, i64 number) {
  __shared__ Cut<i64> found[2];
  if (!job.cuts) {
    if (warp_id() < 2) {
      const Cut<i64> cut = checked_cut<R, 32>(job, number + warp_id());
      if (lane_id() == 0) found[warp_id()] = cut;
    }
    __syncthreads();
  }
  const Cut<i64> from = job.cuts ? job.cuts[number] : found[0];
  const Cut<i64> to = job.cuts ? job.cuts[number + 1] : found[1];
  const bool crosses = to.a < from.a || to.b < from.b;
  const Tile tile(shared, job.order, job.a, job.b, from,
                  crosses ? Cut<int>{} : Cut<int>{int(to.a - from.a), int(to.b - from.b)});
  tile.load();
  if (crosses || !tile.is_sorted()) *job.unsorted = 1;
  return tile;
}

template <class R, int Items>
KILN_FN void merge(const TwoListJob& job) {
  using Tile = TwoListTile<R, tuning::two_list_threads, Items>;
  __shared__ typename Tile::Shared shared;
  await_earlier_work();
  const Tile tile = load_tile<Tile, R>(job, shared, blockIdx.x);
  tile.merge();
  tile.template write<tuning::two_list_threads>(shared.sources, tile.count(), threadIdx.x, job.to,
                                                i64(blockIdx.x) * job.tile, job.value_bytes);
}

/// Walks this thread's part of the tile. Gives a bit for each step whose key is kept, and that
/// key's place. A pair that starts in the part ends in it.
template <class R, int Items>
KILN_FN u32 choose_keys(const R* ranks, int middle, int count, SetRule rule, int (&places)[Items]) {
  const int first = lesser(int(threadIdx.x) * Items, count);
  const Cut<int> cut =
      balanced_path(ranks, ranks + middle, Cut<int>{middle, count - middle}, first);
  Walk<R> walk{ranks, {cut.a, middle + cut.b}, {middle, count}};
  const int end = middle + lesser(first + Items, count);
  u32 kept = 0;
  KILN_UNROLL
  for (int k = 0; k < Items; ++k) {
    const bool goes_on = walk.at.a + walk.at.b < end;
    const bool only_a = walk.a_is_first();
    const bool only_b = walk.b_is_first();
    places[k] = only_b ? walk.at.b : walk.at.a;
    if (goes_on && (only_a ? rule.only_in_a : only_b ? rule.only_in_b : rule.pairs))
      kept |= 1U << k;
    if (goes_on && !only_b) walk.head_a = ranks[++walk.at.a];
    if (goes_on && !only_a) walk.head_b = ranks[++walk.at.b];
  }
  return kept;
}

template <class R, int Items>
KILN_FN void set_operation(const TwoListJob& job) {
  using Tile = TwoListTile<R, tuning::two_list_threads, Items>;
  __shared__ typename Tile::Shared shared;
  await_earlier_work();
  const LookBack<Add<i64>> chain(job.look_back);
  const Tile tile = load_tile<Tile, R>(job, shared, chain.tile());
  int places[Items];
  const u32 kept = choose_keys(shared.ranks, tile.middle(), tile.count(), job.rule, places);

  u16* sources = shared.sources + warp_id() * 32 * Items;
  const int through = warp_inclusive_scan<Add<int>>(__popc(kept));
  u16* next = sources + through - __popc(kept);
  KILN_UNROLL
  for (int k = 0; k < Items; ++k) {
    if (kept >> k & 1) *next++ = u16(places[k]);
  }
  const int count = from_lane(through, 31);
  const i64 before = lesser(chain.template prefix<tuning::two_list_threads>(count), job.room);
  const int fitting = int(lesser(i64(count), job.room - before));
  tile.template write<32>(sources, fitting, lane_id(), job.to, before, 0);
  if (chain.is_last() && threadIdx.x == blockDim.x - 1) *job.count = before + fitting;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
