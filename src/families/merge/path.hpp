// Cuts two sorted lists into parts that can be merged apart.
//
// The merge path (Odeh, Green, Mwassi, Shmueli and Birk, 2012) says how many of the first d merged
// keys come from each list. Baxter's balanced path, from moderngpu, also keeps the j-th copy of a
// key in one list together with its j-th copy in the other, as the set operations need.
//
// Whatever the lists hold, a cut lies within them.
#pragma once

#include "families/sort/ranking.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// So many keys of the first list, and so many of the second.
template <class Index>
struct Cut {
  Index a;
  Index b;
};

/// Finds the first index of [low, high) for which a predicate fails, given that it holds for all
/// before that one and none after.
struct BinarySearch {
  template <class Index, class Holds>
  KILN_FN Index operator()(Index low, Index high, Holds holds) const {
    while (low < high) {
      const Index middle = (low + high) >> 1;
      const bool is_before = holds(middle);
      low = is_before ? middle + 1 : low;
      high = is_before ? high : middle;
    }
    return low;
  }
};

/// `a` and `b` give ranks by index. Among equal keys, those of `a` come first.
template <class Index, class List, class Search = BinarySearch>
KILN_FN Cut<Index> merge_path(const List& a, const List& b, Cut<Index> sizes, Index diagonal,
                              Search search = {}) {
  const Index from_a = search(greater(diagonal - sizes.b, Index(0)), lesser(diagonal, sizes.a),
                              [&](Index i) { return a[i] <= b[diagonal - 1 - i]; });
  return {from_a, diagonal - from_a};
}

/// The cut holds one key more than `diagonal` where it would otherwise part a pair.
template <class Index, class List, class Search = BinarySearch>
KILN_FN Cut<Index> balanced_path(const List& a, const List& b, Cut<Index> sizes, Index diagonal,
                                 Search search = {}) {
  const Cut<Index> cut = merge_path(a, b, sizes, diagonal, search);
  if (cut.a == 0 || cut.b == sizes.b) return cut;
  const auto key = b[cut.b];
  if (a[cut.a - 1] != key) return cut;

  const auto start_of_run = [&](const List& list, Index end) {
    if (end == 0 || list[end - 1] != key) return end;
    return search(Index(0), end - 1, [&](Index i) { return list[i] < key; });
  };
  const bool is_single = cut.a == 1 || a[cut.a - 2] != key;
  const Cut<Index> run{is_single ? cut.a - 1 : start_of_run(a, cut.a - 1), start_of_run(b, cut.b)};
  const Index copies = diagonal - run.a - run.b;
  const Index pairs = (copies + 1) / 2;
  if (cut.b - run.b >= pairs) return cut;
  const Index end_b =
      search(cut.b + 1, lesser(sizes.b, run.b + pairs), [&](Index i) { return b[i] <= key; });
  return {run.a + greater(copies - (end_b - run.b), pairs), end_b};
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
