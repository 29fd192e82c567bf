// Picks the layout and kernel of a matrix.
#pragma once

#include "families/spmv/host/storage.hpp"

namespace kiln::detail {

struct Chosen {
  Storage storage;
  SparseLayout layout;
};

void check_options(const SparseOptions& options, Type type, bool borrow);

/// From the structure alone, within whatever the options fix.
Chosen choose_layout(QueueState& queue, const CsrArrays& arrays, const SparseOptions& options,
                     bool borrow);

/// By timing every candidate that the options allow.
Chosen tune_layout(QueueState& queue, const CsrArrays& arrays, const SparseOptions& options,
                   bool borrow);

/// The kernels of kiln's own spmv row for one type.
std::span<const Kernel> spmv_kernels(Type type);

}  // namespace kiln::detail
