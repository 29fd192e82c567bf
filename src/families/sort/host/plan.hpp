// What other families use of the sort.
#pragma once

#include <kiln/sort.hpp>

#include "families/sort/layout.hpp"
#include "runtime/family.hpp"

namespace kiln::detail {

KILN_API extern const Family sort_family;

/// The type whose kernels serve these keys, and what they must flip in each.
Type sorted_as(Type key);
abi::u64 flip_for(Type key, Order order);

/// Below 4, and equal for the types that share their kernels.
inline int key_kind(Type key) {
  return (size_of(key) == 8 ? 2 : 0) + (key == Type::f32 || key == Type::f64 ? 1 : 0);
}
const Kernel& sort_kernel(Type key, std::size_t value_bytes);

/// Scratch is laid out in multiples of 256 bytes.
constexpr std::size_t padded(std::size_t bytes) { return blocks_for(bytes, 256) * 256; }

/// A sort from one place to another, or to the same.
struct Sorting {
  Type key;
  std::size_t n;
  std::size_t value_bytes;
  Order order;
  abi::Records from;       ///< Without values, each key takes its index, in 8 bytes.
  abi::Records to;         ///< It may lack the keys.
  std::size_t wanted = n;  ///< The length of `to`.
  bool may_spoil = false;  ///< Whether `from` may serve as scratch.
};

std::size_t sort_scratch_bytes(QueueState& queue, const Sorting& sorting);
void sort_in(QueueState& queue, char* scratch, const Sorting& sorting);

/// The same on a GPU, for at most `tuning::most_merged` keys.
std::size_t merge_sort_bytes(const Sorting& sorting);
void merge_sort(QueueState& queue, char* scratch, const Sorting& sorting);

}  // namespace kiln::detail
