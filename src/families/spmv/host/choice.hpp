// Picks the layout and kernel of a matrix.
#pragma once

#include <optional>

#include "families/spmv/host/cost.hpp"

namespace kiln::detail {

struct Chosen {
  Storage storage;
  SparseLayout layout;
};

/// From what size on a matrix gets the layouts that only a GPU multiplies, and what they must fit.
struct Refinements {
  std::size_t least_entries;
  std::size_t least_popular_entries;
  std::size_t least_clustered_rows;
  std::size_t least_scattered_percent;  ///< Of the entries of a matrix that is clustered.
  std::size_t shared_bytes;
  std::size_t l2_bytes;
};

/// Those of the queue's GPU, or nothing on the CPU.
std::optional<Refinements> refinements_for(const QueueState& queue);

void check_options(const SparseOptions& options, Type type, bool borrow);

/// From the structure alone, within whatever the options fix.
Chosen choose_layout(QueueState& queue, const CsrArrays& arrays, const SparseOptions& options,
                     bool borrow, const std::optional<Refinements>& refinements);

/// The arrays as they are, with a kernel that suits the rows' lengths. It takes no wait.
Chosen plain_layout(QueueState& queue, const CsrArrays& arrays);

/// What `choose_layout` weighs when no option is set; nothing on the CPU.
KILN_API std::vector<Estimate> estimate_layouts(const RawCsr& csr, Device device);

/// By timing every candidate that the options allow.
Chosen tune_layout(QueueState& queue, const CsrArrays& arrays, const SparseOptions& options,
                   bool borrow);

/// The kernels of kiln's own spmv row for one type.
std::span<const Kernel> spmv_kernels(Type type);

/// y = A x by that row.
void multiply_vector(Queue* queue, const Argument& matrix, const Range& x, const Range& y);
/// y += A x.
void add_product(Queue* queue, const Argument& matrix, const Range& x, const Range& y);

}  // namespace kiln::detail
