// From triplets to CSR.
#pragma once

#include "families/spmv/host/storage.hpp"

namespace kiln::detail {

/// How the values of triplets become those of entries.
struct Gathering {
  std::size_t given = 0;
  std::size_t entries = 0;
  Buffer order;   ///< The triplets, by the entries that they belong to.
  Buffer starts;  ///< If duplicates are merged: where each entry's triplets start in that order.

  void run(QueueState& queue, void* to, const void* from, Type type) const;
};

struct Assembly {
  CsrArrays arrays;
  Gathering gathering;
};

/// Checks the triplets, and sorts them by row; if duplicates are merged, by column too.
Assembly assemble(QueueState& queue, const Triplets& given, const SparseOptions& options);

}  // namespace kiln::detail
