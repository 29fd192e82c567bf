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
inline void probe(const JoinJob& job) {
  constexpr int size = tuning::cpu_probe_tile;
  const i64 n = shortened(job.left_size, job.left_length);
  const Directory<R> directory(job);
  const bool lists = lists_rows(job);
  LookBack<AddTotals> chain({});
  chain.run(job.threads, divide_up(n, size), [&](i64 tile) {
    const RankedKeys<R> left(job.left, job.order, tile * size);
    const int count = int(lesser(n - tile * size, i64(size)));
    Matches found[size];
    for (int k = 0; k < count; ++k) {
      found[k] = directory.bucket(left.key(k));
      __builtin_prefetch(advanced(job.sorted, i64(found[k].first) * job.order.bytes));
    }
    JoinTotals totals{};
    for (int k = 0; k < count; ++k) {
      found[k] = directory.matches(left.key(k), found[k]);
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
  publish(job, lists, chain.total());
}

inline void expand(const JoinJob& job) {
  const JoinTotals listed = *job.listed;
  in_shares(job.threads, listed.pairs, [&](i64 pair, i64 end) {
    i64 next =
        BinarySearch()(i64(0), listed.rows, [&](i64 r) { return job.rows[r].first_pair <= pair; });
    for (; pair < end; ++next) {
      const JoinRow row = job.rows[next - 1];
      const i64 stop = next < listed.rows ? lesser(job.rows[next].first_pair, end) : end;
      for (; pair < stop; ++pair)
        write_pair(job, pair, row.left, row.first_match + u32(pair - row.first_pair));
    }
  });
}

template <class R>
inline void join_stage(const JoinJob& job) {
  if (job.stage == JoinStage::probe) return probe<R>(job);
  if (job.stage == JoinStage::expand) return expand(job);
  const Directory<R> directory(job);
  in_shares(job.threads, directory_steps(job), [&](i64 begin, i64 end) {
    for (i64 i = begin; i < end; ++i) directory.build(i);
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
