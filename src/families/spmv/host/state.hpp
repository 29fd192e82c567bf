// The inside of a SparseMatrix.
#pragma once

#include "families/spmv/host/assembly.hpp"
#include "families/spmv/host/choice.hpp"

namespace kiln::detail {

struct SparseState : Chosen {
  SparseState(Chosen chosen, Device on)
      : Chosen(std::move(chosen)), device(on), type(storage.operand.type) {
    count_bytes();
  }

  Device device;
  Type type;
  bool borrowed = false;
  bool reordered = false;  ///< The entries are not in the caller's order.
  /// If kept: what turns the caller's values into these. A transpose has its origin's, and one
  /// more.
  std::vector<std::shared_ptr<const Gathering>> gatherings;
  Buffer offsets;  ///< Of an HLL matrix, once its values have been replaced.

  /// If set, it owns the arrays that the layout names, which have so many bytes.
  std::shared_ptr<const void> adopted;
  std::size_t adopted_bytes = 0;

  bool has_lost_order() const { return reordered && gatherings.empty(); }
  void count_bytes() {
    layout.bytes = storage.bytes() + offsets.bytes() + adopted_bytes;
    for (const auto& kept : gatherings) layout.bytes += kept->order.bytes() + kept->starts.bytes();
  }
};

}  // namespace kiln::detail
