// The memory of a hash table, and the kernels that work on it.
#pragma once

#include <kiln/hash_map.hpp>

#include "families/hash/host/plan.hpp"
#include "runtime/operands.hpp"

namespace kiln::detail {

/// One allocation of slots, with the counts that go with it. Growing a table makes a new one.
class HashStorage {
 public:
  /// Empty, with at least `slots` slots.
  HashStorage(QueueState& queue, const Kernel& kernel, std::size_t slots, abi::u32 salt);

  std::size_t slots() const { return std::size_t{layout_.buckets} * kernel_.code.size; }
  const abi::HashTable& layout() const { return layout_; }
  abi::HashCounts read_counts(QueueState& queue) const;
  void clear(QueueState& queue) const;

  /// Runs `job.step` on `job.n` items.
  void run(QueueState& queue, abi::HashJob job) const;

  /// Like `run` for an insert, but equal keys count in their order, and a GPU takes a large batch
  /// in windows. If memory is short, it works in smaller pieces.
  void insert(QueueState& queue, abi::HashJob job) const;

  /// Inserts all entries of `from`.
  void take_entries(QueueState& queue, const HashStorage& from) const;

  /// Marks the memory as left behind, for the graphs of a caller's that still use it.
  void retire(QueueState& queue) const;

  /// Rehashes at the same size and address, so that graphs stay valid.
  void shed_markers(QueueState& queue) const;

  /// Whether a key and its value are claimed with one atomic.
  bool is_packed() const { return slot_bytes_ == 8; }

  /// Whether one block of a GPU takes a batch of `n`, in a single launch of any kind of insert.
  bool inserts_on_chip(const QueueState& queue, std::size_t n) const;

 private:
  bool pays_to_build(const QueueState& queue, const abi::HashJob& job) const;
  /// False, with nothing inserted, if the scratch cannot be had.
  bool insert_piece(QueueState& queue, abi::HashJob job) const;
  void launch_step(QueueState& queue, const abi::HashJob& job, std::size_t parts) const;
  /// See families/hash/cuda/build.cuh. The scratch is twice the batch, rounded down to 256 bytes.
  void build(QueueState& queue, abi::HashJob job, char* scratch) const;

  const Kernel& kernel_;
  std::size_t slot_bytes_;
  Buffer slots_;
  Buffer counts_;
  abi::HashTable layout_{};
};

}  // namespace kiln::detail
