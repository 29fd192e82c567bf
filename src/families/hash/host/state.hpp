// When a hash table grows, shrinks and sheds its erased markers.
//
// The true counts are on the device. The host keeps upper bounds on them, and reads the counts only
// when the bounds cannot show that a batch fits.
#pragma once

#include "families/hash/host/storage.hpp"

namespace kiln::detail {

std::size_t slots_for(std::size_t entries, double load);

/// A vector of a batch, beside its keys.
struct Companion {
  const Range* range;
  Use use;
};

struct HashState {
  Type key;
  Type value;
  HashOptions options;
  Device device;
  const Kernel& kernel;
  std::unique_ptr<HashStorage> storage{};
  TableOperand operand{};
  std::size_t reserved_slots = 0;
  std::size_t size_bound = 0;
  std::size_t used_bound = 0;
  bool bounds_hold = true;  ///< False once a graph can change this storage behind the host's back.
  std::size_t erased_unseen = 0;  ///< If they do not: keys erased since the counts were read.

  std::size_t share(double load) const {
    return static_cast<std::size_t>(load * static_cast<double>(storage->slots()));
  }
  std::size_t most_entries() const { return share(options.max_load); }
  /// Erased markers may take half of the slack, so shedding them is paid for by many erases.
  std::size_t most_used() const { return share((1 + options.max_load) / 2); }
  bool surely_fits(std::size_t n) const {
    return bounds_hold && size_bound + n <= most_entries() && used_bound + n <= most_used();
  }

  /// However close the two loads are, growth is geometric.
  std::size_t grown(std::size_t slots) const;
  void read_counts(QueueState& queue);
  /// The old storage goes only when the new one holds every entry.
  void rebuild(QueueState& queue, std::size_t slots);
  void shed_markers(QueueState& queue);
  /// Returns whether the table grew.
  bool make_room(QueueState& queue, std::size_t n);
  /// Growth counts every key of a batch as new. If most were not, the room goes back.
  void give_back_room(QueueState& queue);
  /// Inserts that never wait cannot shed markers, so a table filled by them sheds them here.
  void after_erase(QueueState& queue, std::size_t n);

  /// Checks a batch, and notes what it uses. Gives the queue that it runs on.
  QueueState& begin(Queue* queue, const char* caller, Use use, const Range& keys,
                    std::initializer_list<Companion> others);
  abi::HashJob job(abi::HashStep step, const Range& keys) const;
};

}  // namespace kiln::detail
