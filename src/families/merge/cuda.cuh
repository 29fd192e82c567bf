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

template <class R, int Lanes>
KILN_FN void find_cuts(const TwoListJob& job) {
  await_earlier_work();
  const i64 tile = (i64(blockIdx.x) * blockDim.x + threadIdx.x) / Lanes;
  if (tile > job.tiles) return;
  const Cut<i64> cut = checked_cut<R, Lanes>(job, tile);
  if (threadIdx.x % Lanes == 0) job.cuts[tile] = cut;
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
  Tile tile(shared, job.order, job.a, job.b, from,
            crosses ? Cut<int>{} : Cut<int>{int(to.a - from.a), int(to.b - from.b)});
  tile.load(job.value_bytes);
  if (crosses || !tile.is_sorted()) *job.unsorted = 1;
  return tile;
}

template <class R, int Items>
KILN_FN void merge(const TwoListJob& job) {
  using Tile = TwoListTile<R, tuning::two_list_threads, Items>;
  __shared__ typename Tile::Shared shared;
  await_earlier_work();
  const Tile tile = load_tile<Tile, R>(job, shared, blockIdx.x);
  tile.merge(job.to, i64(blockIdx.x) * job.tile, job.value_bytes);
}

/// One thread's walk through its part of a tile, with a bit for each step. A step takes a key of
/// one list, or a pair. A pair that starts in the part ends in it.
template <class R, int Items>
struct SetSteps {
  Cut<int> start;
  u32 from_a = 0;
  u32 from_b = 0;

  KILN_FN SetSteps(const R* ranks, int middle, int count) {
    const int first = lesser(int(threadIdx.x) * Items, count);
    const Cut<int> cut =
        balanced_path(ranks, ranks + middle, Cut<int>{middle, count - middle}, first);
    start = {cut.a, middle + cut.b};
    Walk<R> walk{ranks, start, {middle, count}};
    const int end = middle + lesser(first + Items, count);
    KILN_UNROLL
    for (int k = 0; k < Items; ++k) {
      const bool goes_on = walk.at.a + walk.at.b < end;
      const bool takes_a = goes_on & !walk.b_is_first();
      const bool takes_b = goes_on & !walk.a_is_first();
      if (takes_a) walk.head_a = ranks[++walk.at.a], from_a |= 1U << k;
      if (takes_b) walk.head_b = ranks[++walk.at.b], from_b |= 1U << k;
    }
  }

  KILN_FN u32 kept(SetRule rule) const {
    return (rule.only_in_a ? from_a & ~from_b : 0) | (rule.only_in_b ? from_b & ~from_a : 0) |
           (rule.pairs ? from_a & from_b : 0);
  }

  /// Lists the places of the keys of some steps.
  KILN_FN void list(u32 steps, u16* places) const {
    Cut<int> at = start;
    KILN_UNROLL
    for (int k = 0; k < Items; ++k) {
      if (steps >> k & 1) *places++ = u16(from_a >> k & 1 ? at.a : at.b);
      if (from_a >> k & 1) ++at.a;
      if (from_b >> k & 1) ++at.b;
    }
  }
};

template <class R, int Items>
KILN_FN void set_operation(const TwoListJob& job) {
  using Tile = TwoListTile<R, tuning::two_list_threads, Items>;
  __shared__ typename Tile::Shared shared;
  await_earlier_work();
  const LookBack<Add<i64>> chain(job.look_back);
  const Tile tile = load_tile<Tile, R>(job, shared, chain.tile());
  const SetSteps<R, Items> steps(shared.ranks, tile.middle(), tile.count());
  const u32 kept = steps.kept(job.rule);

  u16* sources = shared.sources + warp_id() * 32 * Items;
  const int through = warp_inclusive_scan<Add<int>>(__popc(kept));
  if (through > 0) steps.list(kept, sources + through - __popc(kept));
  const int count = from_lane(through, 31);
  const i64 before = lesser(chain.template prefix<tuning::two_list_threads>(count), job.room);
  const int fitting = int(lesser(i64(count), job.room - before));
  tile.template write<32>([=](int k) { return sources[k]; }, fitting, lane_id(), job.to, before, 0);
  if (chain.is_last() && threadIdx.x == blockDim.x - 1) *job.count = before + fitting;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
