#include "chains/listing.hpp"

#include <algorithm>
#include <map>

#include "chains/form.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

/// Parameters hold plain pointers to their names, so the names live forever.
const char* operand_name(bool scalar, std::size_t number) {
  static const auto& names = *[] {
    auto* all = new std::vector<std::string>;
    for (std::size_t k = 0; k < 2 * max_operands; ++k)
      all->push_back(join(k % 2 != 0 ? "s" : "v", k / 2));
    return all;
  }();
  return names[2 * number + (scalar ? 1 : 0)].c_str();
}

class Lister {
 public:
  explicit Lister(Listing& listing) : listing_(listing) {}

  int visit(const Node& node) {
    if (const auto seen = steps_.find(&node); seen != steps_.end()) return seen->second;
    Listing::Step step{node.operation, node.type};
    step.gathers = node.gathers;
    const bool swap = info(node.operation).commutative && node.child(0).shape > node.child(1).shape;
    for (int k = 0; k < node.arity; ++k) step.arguments[k] = visit(node.child(swap ? 1 - k : k));
    if (node.operation == Operation::scalar) step.parameter = add(scalars, node);
    if (node.operation == Operation::element || node.operation == Operation::gather)
      step.parameter = vector_number(node);
    if (listing_.steps.size() == max_chain_nodes)
      fail("a chain has at most ", max_chain_nodes, " operations; collect a part of it first");
    listing_.steps.push_back(step);
    return steps_[&node] = static_cast<int>(listing_.steps.size()) - 1;
  }

  std::vector<const Node*> vectors;
  std::vector<const Node*> scalars;

 private:
  static int add(std::vector<const Node*>& nodes, const Node& node) {
    nodes.push_back(&node);
    return static_cast<int>(nodes.size()) - 1;
  }

  int vector_number(const Node& node) {
    const auto same = std::find_if(vectors.begin(), vectors.end(), [&](const Node* other) {
      const Range& a = other->operand.range;
      return other->operation == node.operation && a.type == node.type &&
             a.data == node.operand.range.data && a.size == node.operand.range.size;
    });
    return same != vectors.end() ? static_cast<int>(same - vectors.begin()) : add(vectors, node);
  }

  Listing& listing_;
  std::map<const Node*, int> steps_;
};

}  // namespace

Listing::Listing(const Node& root, const Sink& into, std::size_t length, Arguments& arguments)
    : sink(into.kind), fold(into.fold) {
  Lister lister(*this);
  value = lister.visit(root);
  if (sink == Sink::Kind::select) keep = lister.visit(*into.keep.get());
  written_size = root.size + (keep >= 0 ? into.keep.get()->size : 0);

  const auto add = [&](const char* name, Role role, Type of, bool gathered = false) {
    parameters.push_back({name, role, of, of,
                          (role == Role::input && !gathered) || role == Role::output, gathered,
                          false});
  };
  const auto is_gathered = [](const Node* node) { return node->operation == Operation::gather; };
  if (std::all_of(lister.vectors.begin(), lister.vectors.end(), is_gathered)) {
    arguments.push_back(length_argument(length));
    add("n", Role::length, Type::u64);
  }
  const int first_vector = static_cast<int>(parameters.size());
  for (std::size_t k = 0; k < lister.vectors.size(); ++k) {
    arguments.push_back(lister.vectors[k]->operand);
    add(operand_name(false, k), Role::input, lister.vectors[k]->type,
        is_gathered(lister.vectors[k]));
  }
  const int first_scalar = static_cast<int>(parameters.size());
  for (std::size_t k = 0; k < lister.scalars.size(); ++k) {
    arguments.push_back(lister.scalars[k]->operand);
    add(operand_name(true, k), Role::scalar, lister.scalars[k]->type);
  }
  for (Step& step : steps) {
    if (step.parameter >= 0)
      step.parameter += step.operation == Operation::scalar ? first_scalar : first_vector;
  }
  if (scans()) add("init", Role::scalar, type());
  if (sink == Sink::Kind::reduce) add("result", Role::result, type());
  else add("out", Role::output, type());
  if (sink == Sink::Kind::select) add("count", Role::result, Type::i64);
}

std::string Listing::key() const {
  std::string bytes;
  const auto put = [&](auto... numbers) {
    ((bytes += char(int(numbers) & 0xff), bytes += char(int(numbers) >> 8)), ...);
  };
  put(sink, fold, value, keep);
  for (const Step& step : steps)
    put(step.operation, step.type, step.arguments[0], step.arguments[1], step.arguments[2],
        step.parameter);
  return bytes;
}

const Family& Listing::family() const {
  switch (sink) {
    case Sink::Kind::map: return map_family;
    case Sink::Kind::reduce: return reduce_family;
    case Sink::Kind::select: return select_family;
    default: return scan_family;
  }
}

Shape Listing::shape() const {
  const int out = static_cast<int>(size_of(type()));
  Shape result{0, 0, out, sink == Sink::Kind::reduce ? out : 0};
  for (const Parameter& parameter : parameters) {
    const int bytes = parameter.elementwise ? static_cast<int>(size_of(parameter.type)) : 0;
    result.widest = std::max(result.widest, bytes);
    result.loaded += parameter.role == Role::input ? bytes : 0;
  }
  if (result.widest == 0) result.widest = 4;
  return result;
}

}  // namespace kiln::detail
