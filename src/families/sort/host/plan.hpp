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

std::size_t sort_scratch_bytes(QueueState& queue, Type key, std::size_t value_bytes, std::size_t n);
/// Sorts with that much `scratch`, which is aligned to 256 bytes. `values` may be empty.
void sort_in(QueueState& queue, char* scratch, Range keys, Range values, Order order);

}  // namespace kiln::detail
