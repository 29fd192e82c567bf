// Checks a call's arguments against a kernel's parameters, and lays them out as its row expects
// them.
#pragma once

#include <kiln/argument.hpp>
#include <memory>

#include "families/hash/layout.hpp"
#include "families/spmv/layout.hpp"
#include "kernels/abi.hpp"
#include "runtime/queue_state.hpp"

namespace kiln::detail {

constexpr std::size_t max_operands = 128;

/// What the `data` of a matrix argument points at.
struct MatrixOperand {
  abi::Matrix layout{};
  std::size_t rows = 0;
  std::size_t cols = 0;
  std::size_t entries = 0;
  Skeleton skeleton = Skeleton::csr_balanced;
  int size = 0;  ///< Threads per row, or the hack size.
  std::size_t overflow_entries = 0;
  std::shared_ptr<const void> version;  ///< It lives as long as the memory that `layout` points at.
};

/// What the `data` of a hash table argument points at.
struct TableOperand {
  abi::HashTable layout{};
  bool is_default_variant = true;
  std::shared_ptr<const void> version;
};

/// A fixed array, because a call must not allocate.
class Arguments {
 public:
  Arguments() {}  // NOLINT(modernize-use-equals-default): it leaves the array untouched.
  explicit Arguments(std::span<const Argument> arguments) {
    for (const Argument& argument : arguments) push_back(Access::raw(argument));
  }
  void push_back(const RawArgument& argument);
  std::size_t size() const { return size_; }
  const RawArgument& operator[](std::size_t k) const { return items_[k]; }

 private:
  union {
    RawArgument items_[max_operands];
  };
  std::size_t size_ = 0;
};

/// What the arguments say about a call. They may stop before the outputs.
struct Call {
  std::size_t n = 0;
  const MatrixOperand* matrix = nullptr;
  const TableOperand* table = nullptr;
  std::optional<Device> device;
  bool aligned = true;
  bool in_place = false;
};

/// Throws, before anything is written, unless the arguments suit the kernel.
Call check_arguments(const Kernel& kernel, const Arguments& arguments);

struct PackedOperands {
  std::uint64_t words[3 * max_operands + sizeof(abi::Matrix) / 8];
};

/// How many words a parameter takes in its row's `Operands`.
std::size_t words_of(const Parameter& parameter);

void pack_operands(QueueState& queue, const Kernel& kernel, const Arguments& arguments,
                   PackedOperands& packed);

}  // namespace kiln::detail
