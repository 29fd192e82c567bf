#include "chains/tree.hpp"

#include <algorithm>
#include <array>

#include "runtime/fail.hpp"
#include "runtime/family.hpp"
#include "runtime/queue_state.hpp"

namespace kiln::detail {
namespace {

std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  seed = (seed ^ value) * 0x9e3779b97f4a7c15;
  return seed ^ seed >> 29;
}

const Node* make_node(Operation operation, Type type, const RawArgument& operand,
                      std::size_t length, std::span<Tree> children) {
  auto node = std::make_unique_for_overwrite<Node>();
  node->operation = operation;
  node->type = type;
  node->operand = operand;
  node->length = length;
  node->excess = std::exchange(node->operand.excess, 0);
  node->holds_vector = operand.kind != ArgumentKind::value;
  if (node->holds_vector &&
      (operand.range.data != nullptr || operand.range.device.backend == Backend::cuda)) {
    node->device = operand.range.device;
  }
  std::array<std::uint64_t, 3> shapes{};
  for (Tree& tree : children) {
    const Node& child = *tree.get();
    merge_extent(*node, child);
    node->depth = std::max(node->depth, child.depth + 1);
    shapes[node->arity] = child.shape;
    node->children[node->arity++] = std::move(tree);
  }
  if (node->depth > max_chain_depth)
    fail("a chain is at most ", max_chain_depth, " operations deep; collect a part of it first");
  if (info(operation).commutative && shapes[0] > shapes[1]) std::swap(shapes[0], shapes[1]);
  node->shape =
      mix(1 + static_cast<std::uint64_t>(operation), static_cast<std::uint64_t>(type) << 8);
  for (const std::uint64_t shape : shapes) node->shape = mix(node->shape, shape);
  return node.release();
}

/// What a comparison gives if its left side is the greater, or else the lesser.
std::optional<bool> verdict(Operation operation, bool left_is_greater) {
  using enum Operation;
  if (operation == equal || operation == not_equal) return operation == not_equal;
  if (operation == greater || operation == greater_equal) return left_is_greater;
  if (operation == less || operation == less_equal) return !left_is_greater;
  return {};
}

/// A number outside its neighbour's type wraps where only its low bits matter. Elsewhere it counts
/// with its true value, if that leaves a result of the type.
const Node* make_operation(Operation operation, Type type, std::span<Tree> children) {
  for (std::size_t k = 0; k < children.size(); ++k) {
    const Node& number = *children[k].get();
    if (number.excess == 0 || (info(operation).wrapping >> k & 1) != 0) continue;
    const Tree& other = children[k == 0 ? 1 : 0];
    const auto on_itself = [&](Operation same) {
      Tree twice[] = {other, other};
      return make_node(same, type, {}, Tree::no_length, twice);
    };
    if (const auto holds = verdict(operation, (number.excess > 0) == (k == 0)))
      return on_itself(*holds ? Operation::equal : Operation::not_equal);
    if (operation == (number.excess > 0 ? Operation::minimum : Operation::maximum))
      return on_itself(operation);
    require_fit(number, info(operation).name);
  }
  return make_node(operation, type, {}, Tree::no_length, children);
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
    {"lacks", 1, false},
    {"search_left", 1, false},
    {"search_right", 1, false},
    {"where", 3, false},
    {"cast", 1, false},
    {"view", 1, false},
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
  into.holds_vector |= part.holds_vector;
}

Device device_of(const Node& node) {
  if (node.device) return *node.device;
  return node.holds_vector ? Device::cpu() : default_device();
}

void require_fit(const Node& node, std::string_view user) {
  if (node.excess == 0) return;
  fail(user, " is given a number ", node.excess > 0 ? "above" : "below", " the range of ",
       node.type, "; convert its neighbour to a wider type with kiln::cast");
}

std::string sink_name(const Sink& sink) {
  if (sink.fold == nullptr) return sink.family->name;
  const std::string_view field = sink.fold->readings[sink.reading].name;
  if (sink.kind.empty() && field.empty()) return sink.fold->key;
  return text_of(sink.kind, sink.kind.empty() ? "" : "_", sink.fold->key, field.empty() ? "" : ".",
                 field);
}

Tree::Tree(Operation operation, const Argument& operand, std::size_t length)
    : node_(make_node(operation, Access::raw(operand).range.type, Access::raw(operand), length,
                      {})) {}

Tree::Tree(Operation operation, Type type, Tree (&&arguments)[3])
    : node_(make_operation(operation, type, std::span(arguments, info(operation).arity))) {}

Tree::Tree(Operation operation, const Argument& source, Tree argument)
    : node_(make_node(operation, is_search(operation) ? Type::i64 : Access::raw(source).range.type,
                      Access::raw(source), no_length, {&argument, 1})) {}

Tree::Tree(const Tree& other) noexcept : node_(other.node_) {
  if (node_ != nullptr) ++node_->owners;
}

Tree& Tree::operator=(Tree other) noexcept {
  std::swap(node_, other.node_);
  return *this;
}

void Tree::release() noexcept {
  // No other thread can reach a node that has one owner, which saves the atomic decrement.
  if (node_->owners == 1 || --node_->owners == 0) delete node_;
}

}  // namespace kiln::detail
