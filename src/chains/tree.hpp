// The nodes of a chain.
#pragma once

#include <atomic>
#include <kiln/chain_tree.hpp>
#include <optional>
#include <span>

namespace kiln::detail {

/// The same as a table's limit on depth, so that every chain can be recorded as a row.
constexpr int max_chain_depth = 200;
constexpr std::size_t max_chain_nodes = 512;

struct Node {
  Operation operation = Operation::index;
  Type type = Type::i64;
  RawArgument operand{};  ///< Of an element, a scalar or a gather.
  Tree children[3];
  int arity = 0;
  std::size_t length = Tree::no_length;
  std::optional<Device> device;
  int depth = 1;
  /// With shared nodes counted at each use; it stops growing past the limit.
  std::size_t size = 1;
  std::uint64_t shape = 0;  ///< Equal for trees that differ only in operands and commutative order.
  bool gathers = false;
  mutable std::atomic<int> owners{1};

  const Node& child(int k) const { return *children[k].get(); }
};

struct OperationInfo {
  const char* name;
  int arity;
  bool commutative;
  const char* symbol = "";
  unsigned wrapping = 0;  ///< Bit k: only the low bits of an integer operand k matter.
};

/// Indexed by Operation.
std::span<const OperationInfo> operations();
inline const OperationInfo& info(Operation operation) {
  return operations()[static_cast<std::size_t>(operation)];
}

/// The length and device on which two parts of a chain agree. Throws if they do not.
void merge_extent(Node& into, const Node& part);

/// As a form spells it: "map", "sum", "exclusive_min", "select".
std::string sink_name(const Sink& sink);
const char* fold_name(Fold fold);

}  // namespace kiln::detail
