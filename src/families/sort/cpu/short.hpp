// A stable sort of a few keys: each counts those that precede it, in a loop that vectorises.
#pragma once

#include "families/sort/key.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Key, class Value>
inline void sort_by_comparing(const SortJob& job) {
  using B = Bits<Key>;
  constexpr int group = 16;
  const int n = int(job.n);
  KeyWord<Key> keys[tuning::cpu_most_compared];
  Value values[tuning::cpu_most_compared];
  B ranks[tuning::cpu_most_compared] = {};
  __builtin_memcpy(keys, job.keys[0], n * sizeof(Key));
  if constexpr (value_bytes<Value> > 0) __builtin_memcpy(values, job.values[0], n * sizeof(Value));
  for (int k = 0; k < n; ++k) ranks[k] = rank_of<Key>(keys[k], B(job.flip));
  for (int first = 0; first < n; first += group) {
    const int end = lesser(first + group, n);
    const B* own = ranks + first;
    B places[group] = {};
    const auto compare = [&](int begin, int stop, auto precedes) KILN_INLINE {
      for (int other = begin; other < stop; ++other) {
        _Pragma("GCC unroll 1")
        for (int k = 0; k < group; ++k) places[k] += precedes(other, k);
      }
    };
    compare(0, first, [&](int other, int k) { return ranks[other] <= own[k]; });
    compare(first, end, [&](int other, int k) {
      return (ranks[other] < own[k]) | ((ranks[other] == own[k]) & (other - first < k));
    });
    compare(end, n, [&](int other, int k) { return ranks[other] < own[k]; });
    for (int k = first; k < end; ++k) {
      static_cast<KeyWord<Key>*>(job.keys[0])[places[k - first]] = keys[k];
      if constexpr (value_bytes<Value> > 0)
        static_cast<Value*>(job.values[0])[places[k - first]] = values[k];
    }
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
