#include "chains/listing.hpp"

#include <algorithm>
#include <map>

#include "chains/form.hpp"
#include "kernels/host/shape_of.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

/// The kinds of operand, in the order in which they are packed.
constexpr std::array kinds{Operation::element, Operation::gather, Operation::scalar};

std::size_t kind_of(Operation operation) {
  const Operation reads = reaches_into(operation) ? Operation::gather : operation;
  return std::find(kinds.begin(), kinds.end(), reads) - kinds.begin();
}

/// Parameters hold plain pointers to their names, so the names live forever.
const char* operand_name(std::size_t kind, std::size_t number) {
  static const auto& names = *[] {
    auto* all = new std::vector<std::string>;
    for (std::size_t k = 0; k < max_chain_operands; ++k) {
      for (const char* letter : {"v", "g", "s"}) all->push_back(text_of(letter, k));
    }
    return all;
  }();
  return names[kinds.size() * number + kind].c_str();
}

class Lister {
 public:
  static constexpr int never = -1;

  /// A step, and the step that says whether it rests on a gather out of range.
  struct Value {
    int step = -1;
    int strayed = never;
  };

  explicit Lister(std::vector<Listing::Step>& steps) : steps_(steps) {}

  Value visit(const Node& node) {
    if (const auto seen = values_.find(&node); seen != values_.end()) return seen->second;
    return values_[&node] = node.arity == 0 ? leaf(node) : operation(node);
  }

  int either(int a, int b) {
    return a == never ? b : b == never || a == b ? a : logic(Operation::bitwise_or, a, b);
  }
  int only_if(int condition, int strayed) {
    return strayed == never ? never : logic(Operation::bitwise_and, condition, strayed);
  }

  std::array<std::vector<const Node*>, kinds.size()> operands;

 private:
  Value leaf(const Node& node) {
    const int number = node.operation == Operation::index ? -1 : operand_number(node);
    const auto same = std::find_if(steps_.begin(), steps_.end(), [&](const Listing::Step& step) {
      return step.operation == node.operation && step.parameter == number;
    });
    if (same != steps_.end()) return {static_cast<int>(same - steps_.begin())};
    return {emit({.operation = node.operation, .type = node.type, .parameter = number})};
  }

  Value operation(const Node& node) {
    if (++operations_ > max_chain_operations)
      fail("a chain has at most ", max_chain_operations, " operations; collect a part of it first");
    const bool swap = info(node.operation).commutative && node.child(0).shape > node.child(1).shape;
    std::array<Value, 3> from;
    for (int k = 0; k < node.arity; ++k) from[k] = visit(node.child(swap ? 1 - k : k));
    Listing::Step step{node.operation, node.type, {from[0].step, from[1].step, from[2].step}};
    if (reaches_into(node.operation)) step.parameter = operand_number(node);
    if (node.operation == Operation::gather)
      from[1].strayed = emit({Operation::lacks, Type::boolean, step.arguments, step.parameter});
    if (node.operation == Operation::where) {
      from[1].strayed = only_if(from[0].step, from[1].strayed);
      if (from[2].strayed != never)
        from[2].strayed = only_if(logic(Operation::invert, from[0].step, -1), from[2].strayed);
    }
    const int strayed = either(from[0].strayed, either(from[1].strayed, from[2].strayed));
    return {emit(step), strayed};
  }

  /// Operands in the same memory are one. Host values are not, or a kernel would depend on them.
  int operand_number(const Node& node) {
    std::vector<const Node*>& known = operands[kind_of(node.operation)];
    const auto same = std::find_if(known.begin(), known.end(), [&](const Node* other) {
      const Range& a = other->operand.range;
      const Range& b = node.operand.range;
      return node.operand.kind != ArgumentKind::value && other->operand.kind == node.operand.kind &&
             a.type == b.type && a.data == b.data && a.size == b.size;
    });
    if (same != known.end()) return static_cast<int>(same - known.begin());
    if (++operand_count_ > max_chain_operands)
      fail("a chain has at most ", max_chain_operands, " operands; collect a part of it first");
    known.push_back(&node);
    return static_cast<int>(known.size()) - 1;
  }

  int emit(const Listing::Step& step) {
    steps_.push_back(step);
    return static_cast<int>(steps_.size()) - 1;
  }
  int logic(Operation operation, int a, int b) {
    return emit({operation, Type::boolean, {a, b, -1}});
  }

  std::vector<Listing::Step>& steps_;
  std::map<const Node*, Value> values_;
  std::size_t operations_ = 0;
  std::size_t operand_count_ = 0;
};

Parameter parameter(const char* name, Role role, Type type, bool gathered = false) {
  const bool elementwise = (role == Role::input && !gathered) || role == Role::output;
  return {name, role, type, type, elementwise, gathered, false};
}

}  // namespace

Listing::Listing(Roots trees, const Sink& into, std::size_t length, Arguments& arguments)
    : sink(into) {
  Lister lister(steps);
  for (const Tree& tree : trees) {
    const Lister::Value root = lister.visit(*tree.get());
    const bool is_predicate = family().counts() && &tree == &trees.back();
    strayed =
        lister.either(is_predicate ? lister.only_if(root.step, strayed) : strayed, root.strayed);
    roots.push_back(root.step);
  }

  if (lister.operands[kind_of(Operation::element)].empty()) {
    arguments.push_back(length_argument(length));
    parameters.push_back(parameter("n", Role::length, Type::u64));
  }
  std::array<int, kinds.size()> first{};
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    first[kind] = static_cast<int>(parameters.size());
    const Role role = kinds[kind] == Operation::scalar ? Role::scalar : Role::input;
    for (const Node* node : lister.operands[kind]) {
      arguments.push_back(node->operand);
      parameters.push_back(parameter(operand_name(kind, parameters.size() - first[kind]), role,
                                     node->operand.range.type, kinds[kind] == Operation::gather));
    }
  }
  for (Step& step : steps) {
    if (step.parameter >= 0) step.parameter += first[kind_of(step.operation)];
  }

  sink_parameter = parameters.size();
  const ChainSink& use = family().chain;
  if (use.starts)
    parameters.insert(parameters.end(), sink.fold->initial.begin(), sink.fold->initial.end());
  parameters.push_back(
      parameter(use.writes == Role::result ? "result" : "out", use.writes, type()));
  if (family().counts()) parameters.push_back(parameter("count", Role::result, Type::i64));
}

Type Listing::type() const {
  return sink.fold != nullptr ? sink.fold->readings[sink.reading].type : steps[roots[0]].type;
}

std::string Listing::key() const {
  std::string bytes = text_of(family().name, " ", sink_name(sink), " ");
  const auto put = [&](auto... numbers) {
    ((bytes += char(int(numbers) & 0xff), bytes += char(int(numbers) >> 8)), ...);
  };
  for (const int root : roots) put(root);
  for (const Step& step : steps)
    put(step.operation, step.type, step.arguments[0], step.arguments[1], step.arguments[2],
        step.parameter);
  return bytes;
}

abi::Shape Listing::shape() const {
  if (sink.fold == nullptr) return shape_of(parameters, {}, false);
  return shape_of(parameters, sink.fold->fields, !sink.fold->commutes);
}

}  // namespace kiln::detail
