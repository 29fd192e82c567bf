// A hash table as the argument of a call, and the launches of its own operations.
#pragma once

#include "families/hash/layout.hpp"
#include "runtime/family.hpp"

namespace kiln::detail {

KILN_API extern const Family hash_family;

struct TableOperand final : Container {
  void pack(const Kernel& kernel, Words& words) const override;
  void note(QueueState& queue, Use use) const override;

  abi::HashTable layout{};
  bool is_default_variant = true;
};

/// The launch of `job.step`, on a batch that is already sorted into so many parts.
Pass pass_of(const abi::HashJob& job, std::size_t parts, std::size_t slot_bytes);

}  // namespace kiln::detail
