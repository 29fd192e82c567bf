// What other families use of the sort.
#pragma once

#include "families/sort/host/keys.hpp"

namespace kiln::detail {

KILN_API extern const Family sort_family;

const Kernel& sort_kernel(Type key, std::size_t value_bytes);

/// A sort from one place to another, or to the same.
struct Sorting {
  Type key;
  std::size_t n;
  std::size_t value_bytes;
  Order order;
  abi::Records from;                 ///< Without values, each key takes its index.
  abi::Records to;                   ///< It may lack the keys.
  std::size_t wanted = n;            ///< The length of `to`.
  bool may_spoil = false;            ///< Whether `from` may serve as scratch.
  const abi::i64* length = nullptr;  ///< If set, a count on the device that shortens n.
};

void sort_in(Workspace work, const Sorting& sorting);

/// The same on the CPU, at once and on so many threads. `length` does not count here.
void cpu_sort(Carving scratch, const Sorting& sorting, int threads);
/// The bytes by which a sort deserves threads.
inline std::size_t sort_traffic(Type key, std::size_t n) { return n * rank_bytes(key) / 2; }

/// The same on a GPU, for at most `tuning::most_merged` keys.
void merge_sort(Workspace work, const Sorting& sorting);

}  // namespace kiln::detail
