// A hash table as the argument of a call, and the launches of its own operations.
#pragma once

#include <atomic>

#include "families/hash/layout.hpp"
#include "runtime/family.hpp"

namespace kiln::detail {

KILN_API extern const Family hash_family;

struct HashState;

abi::Number number_of(Type type);

struct TableOperand final : Container {
  void pack(const Kernel& kernel, Words& words) const override;
  void note(QueueState& queue, Use use) const override;

  // For a row that updates the table with `n` elements.

  /// Whether room for a key from each costs too little to count the keys first.
  bool takes_without_count(QueueState& queue, std::size_t n) const;
  /// Grows for at most so many new `keys`.
  void make_room(QueueState& queue, std::size_t keys, std::size_t n) const;
  /// For a call that cannot wait. Gives its `HashJob::limit`.
  abi::u64 promise_room(QueueState& queue, std::size_t n, const char* caller) const;

  HashState* state = nullptr;
  abi::HashTable layout{};
  bool is_default_variant = true;
  mutable std::atomic<bool> is_in_callers_graph = false;
};

/// The launch of `job.step`, on a batch that is already sorted into so many parts.
Pass pass_of(const abi::HashJob& job, std::size_t parts, std::size_t slot_bytes);

/// Whether cuda/on_chip.cuh suits a batch of `n` for a table of so many slots; and its launch.
bool fits_chip(std::size_t n, std::size_t slots, std::size_t slot_bytes);
Pass on_chip_pass(std::size_t n, std::size_t slots, std::size_t slot_bytes);

}  // namespace kiln::detail
