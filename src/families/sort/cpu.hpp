// The sorts of the CPU. Quicksort is the faster on each thread, but its first splits have work for
// only a few.
#pragma once

#include "families/sort/cpu/radix.hpp"
#include "families/sort/cpu/short.hpp"
#ifdef __AVX2__
#include "families/sort/cpu/quick.hpp"
#endif

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Key, class Value>
inline void sort(const SortJob& job) {
#ifdef __AVX2__
  if constexpr (value_bytes<Value> == 0 && sizeof(Key) >= 4) {
    const QuickSort<Key> quick(job);
    if (job.threads <= tuning::cpu_most_quicksort_threads && quick.suits()) return quick.run();
  }
#endif
  if (job.n <= tuning::cpu_most_compared) sort_by_comparing<Key, Value>(job);
  else radix_sort<Key, Value>(job);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
