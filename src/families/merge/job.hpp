// What the kernels of a merge or a set operation receive.
#pragma once

#include "families/merge/path.hpp"
#include "families/merge/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Which keys a set operation keeps. Copies of a key pair off, one from each list.
struct SetRule {
  bool only_in_a;
  bool only_in_b;
  bool pairs;  ///< One key for each pair: that of the first list.
};

struct TwoListJob {
  Records a;
  Records b;
  Records to;
  Cut<i64> sizes;
  KeyOrder order;
  volatile u32* unsorted;  ///< The fault for an input that is out of order.
  Cut<i64>* cuts;          ///< GPU: if set, where each tile starts, and then where the last ends.
  i64 tiles;               ///< GPU.
  i32 tile;                ///< GPU: the keys of one.
  i32 value_bytes;
  i32 threads;  ///< CPU.

  // Only a set operation has these.
  i64* count;
  i64 room;  ///< The length of `to`, which sorted inputs cannot exceed.
  SetRule rule;
  Launch look_back;
};

/// Where the inputs are cut after so many keys, or after all.
template <class R, class Search = BinarySearch>
KILN_FN Cut<i64> cut_of(const TwoListJob& job, i64 diagonal, Search search = {}) {
  const RankedKeys<R> a(job.a.keys, job.order);
  const RankedKeys<R> b(job.b.keys, job.order);
  diagonal = lesser(diagonal, job.sizes.a + job.sizes.b);
  return job.count ? balanced_path(a, b, job.sizes, diagonal, search)
                   : merge_path(a, b, job.sizes, diagonal, search);
}

/// Whether the keys on the two sides of a cut are in order, in each list.
template <class R>
KILN_FN bool is_sorted_across(const TwoListJob& job, Cut<i64> cut) {
  const auto holds = [&](const Records& list, i64 at, i64 size) {
    const RankedKeys<R> ranks(list.keys, job.order);
    return at == 0 || at == size || ranks[at - 1] <= ranks[at];
  };
  const bool in_a = holds(job.a, cut.a, job.sizes.a);
  const bool in_b = holds(job.b, cut.b, job.sizes.b);
  return in_a && in_b;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
