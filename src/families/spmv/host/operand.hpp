// A matrix as the argument of a call.
#pragma once

#include <kiln/argument.hpp>

#include "families/spmv/layout.hpp"
#include "runtime/family.hpp"

namespace kiln::detail {

KILN_API extern const Family csr_lanes_family, csr_balanced_family, hll_family;

/// On a GPU that gives a block so much shared memory. It may be none.
std::size_t most_popular(std::size_t shared_bytes, Type type);

struct MatrixOperand final : Container {
  void pack(const Kernel& kernel, Words& words) const override;
  void note(QueueState& queue, Use use) const override;
  bool is_hll() const { return family == &hll_family; }
  std::size_t places() const { return layout.hack_count * size; }

  abi::Matrix layout{};
  Type type = Type::f64;
  std::size_t entries = 0;
  std::size_t longest_row = 0;
  const Family* family = &csr_balanced_family;  ///< Of the kernel that it was laid out for.
  int size = 0;                                 ///< Threads per row, or the hack size.
  std::size_t overflow_entries = 0;
  int most_staged = 0;  ///< Columns of one window.
  /// For those who borrow the matrix: it expires with it.
  std::shared_ptr<const void> life = std::make_shared<char>();
};

const MatrixOperand& operand_of(const Argument& matrix);

}  // namespace kiln::detail
