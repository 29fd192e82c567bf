// What a hash table's own `insert_or_combine` uses of this family.
#pragma once

#include <vector>

#include "runtime/operands.hpp"

namespace kiln::detail {

KILN_API extern const Family scatter_family;

/// The row `table[keys] += values`, or its like, for any types of a table.
const Kernel& combining_kernel(Type key, Type value, abi::Update how);

/// For each table that the call updates: a bound on the keys that it will get. It waits.
std::vector<std::size_t> count_distinct_keys(QueueState& queue, Call call);

}  // namespace kiln::detail
