// A chain's canonical form: the same bytes for all chains that one kernel can run. Every call of a
// chain without a row makes one, so it allocates nothing.
#pragma once

#include <string_view>

#include "chains/tree.hpp"
#include "runtime/operands.hpp"

namespace kiln::detail {

/// How a chain reads an operand. A kernel takes its operands in this order.
enum class OperandKind : std::uint8_t { element, gathered, scalar };
inline constexpr OperandKind operand_kinds[] = {OperandKind::element, OperandKind::gathered,
                                                OperandKind::scalar};

/// The nodes in post-order, each once. Commutative operands are sorted by their shapes, and the
/// operands of each kind are numbered as they are met.
class Canonical {
 public:
  struct Step {
    Operation operation;
    Type type;
    std::int16_t operand;       ///< Its number among those of its kind, or -1.
    std::int16_t arguments[3];  ///< Earlier steps, or -1.
  };

  /// Throws if the chain has too many operations or operands.
  explicit Canonical(Roots roots);

  std::span<const Step> steps() const { return {steps_, step_count_}; }
  /// Positions in `steps`.
  std::span<const std::int16_t> roots() const { return {roots_, root_count_}; }
  /// The bytes of both.
  std::pair<std::string_view, std::string_view> key() const {
    return {{reinterpret_cast<const char*>(steps_), steps().size_bytes()},
            {reinterpret_cast<const char*>(roots_), roots().size_bytes()}};
  }
  std::span<const RawArgument* const> operands(OperandKind kind) const {
    return {operands_[std::size_t(kind)], operand_counts_[std::size_t(kind)]};
  }
  /// Adds the kernel's first arguments: the operands, after the length if no vector gives that.
  void add_arguments(std::size_t length, Arguments& arguments) const;

 private:
  static constexpr std::size_t most_steps = max_chain_operations + max_chain_operands + 1;

  std::int16_t visit(const Node& node);
  std::int16_t operand_number(const Node& node);

  Step steps_[most_steps];
  std::int16_t roots_[max_chain_operands];
  const Node* nodes_[most_steps];
  const RawArgument* operands_[std::size(operand_kinds)][max_chain_operands];
  std::size_t operand_counts_[std::size(operand_kinds)] = {};
  std::size_t step_count_ = 0;
  std::size_t root_count_ = 0;
  std::size_t operation_count_ = 0;
};

/// For an operation that has an operand.
inline OperandKind kind_of(Operation operation) {
  return reaches_into(operation)          ? OperandKind::gathered
         : operation == Operation::scalar ? OperandKind::scalar
                                          : OperandKind::element;
}

/// The argument for a parameter whose role is `length`.
inline RawArgument length_argument(std::size_t length) {
  return {ArgumentKind::value, {nullptr, 0, Type::u64, {}}, length};
}

}  // namespace kiln::detail
