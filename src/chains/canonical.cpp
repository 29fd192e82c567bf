#include "chains/canonical.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/fail.hpp"

namespace kiln::detail {

static_assert(std::has_unique_object_representations_v<Canonical::Step>, "a key has no padding");

Canonical::Canonical(Roots roots) {
  if (roots.size() > std::size(roots_))
    fail("a fold of chains takes at most ", std::size(roots_), " values of each element");
  for (const Tree& root : roots) roots_[root_count_++] = visit(*root.get());
}

std::int16_t Canonical::visit(const Node& node) {
  if (node.owners > 1) {
    const auto* seen = std::find(nodes_, nodes_ + step_count_, &node);
    if (seen != nodes_ + step_count_) return std::int16_t(seen - nodes_);
  }
  if (node.arity > 0 && ++operation_count_ > max_chain_operations)
    fail("a chain has at most ", max_chain_operations, " operations; collect a part of it first");

  Step step{node.operation, node.type, -1, {-1, -1, -1}};
  const bool swaps = info(node.operation).commutative && node.child(0).shape > node.child(1).shape;
  for (int k = 0; k < node.arity; ++k) step.arguments[k] = visit(node.child(swaps ? 1 - k : k));
  if (has_operand(node.operation)) step.operand = operand_number(node);

  for (std::size_t k = 0; node.arity == 0 && k < step_count_; ++k) {
    if (steps_[k].operation == step.operation && steps_[k].operand == step.operand)
      return std::int16_t(k);
  }
  nodes_[step_count_] = &node;
  steps_[step_count_] = step;
  return std::int16_t(step_count_++);
}

/// Operands in the same memory are one. Host values are not, or a kernel would depend on them.
std::int16_t Canonical::operand_number(const Node& node) {
  const OperandKind kind = kind_of(node.operation);
  const RawArgument& own = node.operand;
  const auto known = operands(kind);
  const auto same = std::ranges::find_if(known, [&](const RawArgument* other) {
    return own.kind != ArgumentKind::value && other->kind == own.kind &&
           other->range.type == own.range.type && other->range.data == own.range.data &&
           other->range.size == own.range.size;
  });
  if (same != known.end()) return std::int16_t(same - known.begin());
  if (std::reduce(std::begin(operand_counts_), std::end(operand_counts_)) == max_chain_operands)
    fail("a chain has at most ", max_chain_operands, " operands; collect a part of it first");
  operands_[std::size_t(kind)][known.size()] = &own;
  return std::int16_t(operand_counts_[std::size_t(kind)]++);
}

void Canonical::add_arguments(std::size_t length, Arguments& arguments) const {
  if (operands(OperandKind::element).empty()) arguments.push_back(length_argument(length));
  for (const OperandKind kind : operand_kinds) {
    for (const RawArgument* operand : operands(kind)) arguments.push_back(*operand);
  }
}

}  // namespace kiln::detail
