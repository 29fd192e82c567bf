// A stable merge sort for short inputs, whose time is that of their chain of launches and loads.
//
// Each key has a thread, and finds its place in a merged run by a binary search of the other runs.
// A first launch sorts tiles in shared memory. Each later one merges up to 32 runs at once.
#pragma once

#include "families/sort/key.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// How each launch starts. Gives the job with its true length.
KILN_FN MergeJob begin_merge(MergeJob job) {
  await_earlier_work();
  job.n = int(shortened(job.n, job.length));
  job.wanted = lesser(job.wanted, job.n);
  return job;
}

template <class Key>
struct Record {
  using B = Bits<Key>;
  KeyWord<Key> key{};
  u64 value = 0;

  KILN_FN Record(const MergeJob& job, int at) {
    if (at >= job.n) return;
    key = static_cast<const KeyWord<Key>*>(job.from.keys)[at];
    if (!job.from.values) value = at;
    else if (job.value_bytes == 8) value = static_cast<const u64*>(job.from.values)[at];
    else value = static_cast<const u32*>(job.from.values)[at];
  }

  KILN_FN void store(const MergeJob& job, int at, B rank) const {
    if (at >= job.wanted) return;
    if (job.to.ranks) static_cast<B*>(job.to.ranks)[at] = rank;
    if (job.to.keys) static_cast<KeyWord<Key>*>(job.to.keys)[at] = key;
    if (job.value_bytes == 8) static_cast<u64*>(job.to.values)[at] = value;
    if (job.value_bytes == 4) static_cast<u32*>(job.to.values)[at] = u32(value);
  }
};

/// The keys of another run that precede a key are those up to `last`, if it `exists`. Equal keys do
/// only in an earlier run.
template <class B>
struct Predecessors {
  B last;
  bool exists;

  KILN_FN Predecessors(B rank, bool in_earlier_run)
      : last(rank - !in_earlier_run), exists(in_earlier_run || rank > 0) {}
};

/// A tile has as many keys as the block has threads. It may be sorted in place.
template <class Key>
KILN_FN void sort_tiles(const MergeJob& given) {
  using B = Bits<Key>;
  __shared__ B ranks[2][tuning::most_merge_tile];
  const int start = blockIdx.x * blockDim.x;
  const MergeJob job = begin_merge(given);
  const Record<Key> record(job, start + threadIdx.x);
  const B rank = start + threadIdx.x < job.n ? rank_of<Key>(record.key, B(job.flip)) : ~B(0);

  ranks[1][threadIdx.x] = rank;
  __syncwarp();
  int place = warp_id() * 32;
  KILN_UNROLL
  for (int lane = 0; lane < 32; ++lane) {
    const B other = ranks[1][warp_id() * 32 + lane];
    place += lane < lane_id() ? other <= rank : other < rank;
  }

  KILN_UNROLL
  for (int run = 32, side = 0; run < tuning::most_merge_tile; run *= 2, side ^= 1) {
    if (run >= blockDim.x) break;
    ranks[side][place] = rank;
    __syncthreads();
    const Predecessors<B> before(rank, place & run);
    const B* other = ranks[side] + ((place & -run) ^ run);
    int count = 0;
    KILN_UNROLL
    for (int step = run / 2; step > 0; step /= 2)
      count += other[count + step - 1] <= before.last ? step : 0;
    count += other[count] <= before.last;
    place = (place & ~run) + (before.exists ? count : 0);
  }
  __syncwarp();
  record.store(job, start + place, rank);
}

/// How many keys precede this one in a few runs, from run `first` on. The warp first loads 32
/// evenly spaced keys of each run, and searches those in its registers. All lanes call.
template <class B>
KILN_FN int count_preceding(const MergeJob& job, B rank, int own, int first, int end) {
  constexpr int searches = tuning::merge_searches;
  const B* ranks = static_cast<const B*>(job.from.ranks);
  const int gap = job.run / 32;
  int places[searches];
  int ends[searches];
  B lasts[searches];
  B found[searches];
  KILN_UNROLL
  for (int s = 0; s < searches; ++s) {
    const int run = first + s;
    const Predecessors<B> before(rank, run < own);
    const int run_end = run < end && run != own ? lesser((run + 1) * job.run, job.n) : 0;
    const int pivot = run * job.run + (lane_id() + 1) * gap - 1;
    found[s] = pivot < run_end ? ranks[pivot] : ~B(0);
    ends[s] = before.exists ? run_end : 0;
    lasts[s] = before.last;
    places[s] = run * job.run;
  }
  int passed[searches] = {};
  KILN_UNROLL
  for (int step = 16; step > 0; step /= 2) {
    KILN_UNROLL
    for (int s = 0; s < searches; ++s) {
      const B pivot = from_lane(found[s], passed[s] + step - 1);
      if (places[s] + step * gap > ends[s] || pivot > lasts[s]) continue;
      passed[s] += step;
      places[s] += step * gap;
    }
  }
  for (int step = 1 << (31 - __clz(gap)); step > 0; step /= 2) {
    KILN_UNROLL
    for (int s = 0; s < searches; ++s)
      found[s] = places[s] + step <= ends[s] ? ranks[places[s] + step - 1] : 0;
    KILN_UNROLL
    for (int s = 0; s < searches; ++s)
      places[s] += places[s] + step <= ends[s] && found[s] <= lasts[s] ? step : 0;
  }
  int count = 0;
  KILN_UNROLL
  for (int s = 0; s < searches; ++s) count += places[s] - (first + s) * job.run;
  return count;
}

template <class Key>
KILN_FN void merge_runs(const MergeJob& given) {
  using B = Bits<Key>;
  __shared__ int counts[tuning::merge_threads];
  const int member = warp_id() % given.team;
  const int at =
      (blockIdx.x * (tuning::merge_threads / 32) + warp_id()) / given.team * 32 + lane_id();
  const int own = at / given.run;
  const int first = own / given.ways * given.ways;
  const MergeJob job = begin_merge(given);
  if (job.n == 0) return;
  const B rank = static_cast<const B*>(job.from.ranks)[lesser(at, job.n - 1)];
  const Record<Key> record(job, member == 0 ? at : job.n);
  counts[threadIdx.x] =
      count_preceding(job, rank, own, first + member * tuning::merge_searches, first + job.ways);
  __syncthreads();
  if (member > 0 || at >= job.n) return;
  int place = at - (own - first) * job.run;
  for (int m = 0; m < job.team; ++m) place += counts[threadIdx.x + 32 * m];
  record.store(job, place, rank);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
