// The nodes of a chain.
#pragma once

#include <atomic>
#include <kiln/chain_tree.hpp>
#include <optional>
#include <span>

namespace kiln::detail {

/// Within a table's limits, so that every chain can be recorded as a row.
constexpr int max_chain_depth = 200;
constexpr std::size_t max_chain_operations = 512;
constexpr std::size_t max_chain_operands = 128;

struct Node {
  Operation operation = Operation::index;
  Type type = Type::i64;
  RawArgument operand{};  ///< Of an element, a scalar, a gather or a search.
  Tree children[3];
  int arity = 0;
  std::size_t length = Tree::no_length;
  std::optional<Device> device;  ///< An empty vector on the CPU leaves it open.
  bool holds_vector = false;
  int depth = 0;
  std::uint64_t shape = 0;  ///< Equal for trees that differ only in operands and commutative order.
  std::int8_t excess = 0;   ///< Of a number outside its type: see `Scalar`.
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

inline bool is_search(Operation operation) {
  return operation == Operation::search_left || operation == Operation::search_right;
}
/// Whether it reads a vector at places of its own.
inline bool reaches_into(Operation operation) {
  return operation == Operation::gather || operation == Operation::lacks || is_search(operation);
}
inline bool has_operand(Operation operation) {
  return operation == Operation::element || operation == Operation::scalar ||
         reaches_into(operation);
}

/// The length and device on which two parts of a chain agree. Throws if they do not.
void merge_extent(Node& into, const Node& part);

/// Where a chain runs if nothing else decides.
Device device_of(const Node& node);

/// As a form spells it: "map", "sum", "exclusive_min", "select".
std::string sink_name(const Sink& sink);

/// Throws for a number outside its type.
void require_fit(const Node& node, std::string_view user);

}  // namespace kiln::detail
