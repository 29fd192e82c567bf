// The stages of job.hpp.
#pragma once

#include "families/join/job.hpp"
#include "kernels/cpu/look_back.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class F>
inline void in_shares(int threads, i64 n, F f) {
  const i64 share = divide_up(n, threads);
  parallel_for(threads, threads,
               [&](i64 thread) { f(lesser(thread * share, n), lesser((thread + 1) * share, n)); });
}

/// A tile's buckets are all asked for before the first is searched.
template <class R>
inline void probe(const JoinJob& given) {
  constexpr int size = tuning::cpu_probe_tile;
  const i64 n = shortened(given.left_size, given.left_length);
  const bool lists = lists_rows(given);
  LookBack<AddTotals> chain({});
  chain.run(given.threads, divide_up(n, size), [&](i64 tile) {
    const JoinJob job = given;  // No store can change a copy, so it stays in registers.
    const Directory<R> directory(job);
    const RankedKeys<R> left(job.left, job.order, tile * size);
    const int count = int(lesser(n - tile * size, i64(size)));
    Matches found[size];
    for (int k = 0; k < count; ++k) {
      found[k] = directory.bucket(left.key(k));
      __builtin_prefetch(advanced(job.sorted, i64(found[k].first) * job.order.bytes));
    }
    JoinTotals totals{};
    for (int k = 0; k < count; ++k) {
      found[k] = k > 0 && left.key(k) == left.key(k - 1) ? found[k - 1]
                                                         : directory.matches(left.key(k), found[k]);
      const i64 pairs = pairs_of(job, found[k]);
      totals = AddTotals::combine(totals, {pairs, pairs > 0});
    }
    JoinTotals before = chain.prefix(tile, totals);
    for (int k = 0; k < count; ++k) {
      const i64 pairs = pairs_of(job, found[k]);
      if (pairs > 0) place_row(job, lists, before, tile * size + k, found[k]);
      before = AddTotals::combine(before, {pairs, pairs > 0});
    }
  });
  publish(given, lists, chain.total());
}

inline void expand(const JoinJob& job) {
  const JoinTotals listed = *job.listed;
  in_shares(job.threads, listed.pairs, [&](i64 pair, i64 end) {
    i64 next =
        BinarySearch()(i64(0), listed.rows, [&](i64 r) { return job.rows[r].first_pair <= pair; });
    for (; pair < end; ++next) {
      const JoinRow row = job.rows[next - 1];
      const i64 count = (next < listed.rows ? lesser(job.rows[next].first_pair, end) : end) - pair;
      i64* __restrict lefts = job.to_left + pair;
      i64* __restrict rights = job.to_right + pair;
      if (row.first_match == no_match) {
        *lefts = row.left;
        *rights = -1;
      } else {
        const u32* matches = job.indices + row.first_match + (pair - row.first_pair);
        for (i64 k = 0; k < count; ++k) lefts[k] = row.left, rights[k] = matches[k];
      }
      pair += count;
    }
  });
}

template <class R>
inline void join_stage(const JoinJob& job) {
  if (job.stage == JoinStage::probe) return probe<R>(job);
  if (job.stage == JoinStage::expand) return expand(job);
  const Directory<R> directory(job);
  in_shares(job.threads, directory_steps(job),
            [&](i64 begin, i64 end) { directory.build_stretch(begin, end); });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
