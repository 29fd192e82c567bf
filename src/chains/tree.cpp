#include "chains/tree.hpp"

#include <algorithm>
#include <array>

#include "runtime/fail.hpp"
#include "runtime/queue_state.hpp"

namespace kiln::detail {
namespace {

std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  seed = (seed ^ value) * 0x9e3779b97f4a7c15;
  return seed ^ seed >> 29;
}

const Node* make_node(Operation operation, Type type, const RawArgument& operand,
                      std::size_t length, std::initializer_list<Tree> children) {
  auto node = std::make_unique<Node>();
  node->operation = operation;
  node->type = type;
  node->operand = operand;
  node->length = length;
  node->gathers = operation == Operation::gather;
  if (operand.kind != ArgumentKind::value &&
      (operand.range.data != nullptr || operand.range.device.backend == Backend::cuda)) {
    node->device = operand.range.device;
  }
  std::array<std::uint64_t, 3> shapes{};
  for (const Tree& tree : children) {
    const Node& child = *tree.get();
    merge_extent(*node, child);
    node->depth = std::max(node->depth, child.depth + 1);
    node->size = std::min(node->size + child.size, max_chain_nodes + 1);
    node->gathers |= child.gathers;
    shapes[node->arity] = child.shape;
    node->children[node->arity++] = tree;
  }
  if (node->depth > max_chain_depth)
    fail("a chain is at most ", max_chain_depth, " operations deep; collect a part of it first");
  if (info(operation).commutative && shapes[0] > shapes[1]) std::swap(shapes[0], shapes[1]);
  node->shape =
      mix(1 + static_cast<std::uint64_t>(operation), static_cast<std::uint64_t>(type) << 8);
  for (const std::uint64_t shape : shapes) node->shape = mix(node->shape, shape);
  return node.release();
}

}  // namespace

std::span<const OperationInfo> operations() {
#define KILN_INFO(name, arity, domain, commutative, symbol, wrapping) \
  {#name, arity, commutative, symbol, wrapping},
  static constexpr OperationInfo all[] = {
    {"index", 0, false},
    {"element", 0, false},
    {"scalar", 0, false},
    {"gather", 1, false},
    {"where", 3, false},
    {"cast", 1, false},
    KILN_EACH_OPERATION(KILN_INFO)
  };
#undef KILN_INFO
  return all;
}

void merge_extent(Node& into, const Node& part) {
  if (into.length != Tree::no_length && part.length != Tree::no_length &&
      into.length != part.length) {
    fail("a chain combines ", into.length, " elements with ", part.length,
         "; the lengths must be equal");
  }
  if (into.device && part.device && *into.device != *part.device) {
    fail("a chain combines data on ", *into.device, " and on ", *part.device,
         "; copy it to one device first");
  }
  into.length = std::min(into.length, part.length);
  if (part.device) into.device = part.device;
}

const char* fold_name(Fold fold) {
  constexpr std::array names{"sum", "prod", "min", "max"};
  if (static_cast<std::size_t>(fold) >= names.size())
    fail("there is no Fold number ", static_cast<int>(fold));
  return names[static_cast<std::size_t>(fold)];
}

std::string sink_name(const Sink& sink) {
  switch (sink.kind) {
    case Sink::Kind::map: return "map";
    case Sink::Kind::reduce: return fold_name(sink.fold);
    case Sink::Kind::exclusive_scan: return join("exclusive_", fold_name(sink.fold));
    case Sink::Kind::inclusive_scan: return join("inclusive_", fold_name(sink.fold));
    default: return "select";
  }
}

Tree::Tree(Operation operation, const Argument& operand, std::size_t length)
    : node_(make_node(operation, Access::raw(operand).range.type, Access::raw(operand), length,
                      {})) {}

Tree::Tree(Operation operation, Type type, std::initializer_list<Tree> arguments)
    : node_(make_node(operation, type, {}, no_length, arguments)) {}

Tree::Tree(const Argument& source, const Tree& index)
    : node_(make_node(Operation::gather, Access::raw(source).range.type, Access::raw(source),
                      no_length, {index})) {}

Tree::Tree(const Tree& other) noexcept : node_(other.node_) {
  if (node_ != nullptr) ++node_->owners;
}

Tree& Tree::operator=(Tree other) noexcept {
  std::swap(node_, other.node_);
  return *this;
}

Tree::~Tree() {
  if (node_ != nullptr && --node_->owners == 0) delete node_;
}

}  // namespace kiln::detail
