#include "chains/listing.hpp"

#include "kernels/host/shape_of.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

/// Parameters hold plain pointers to their names, so the names live forever.
const char* operand_name(OperandKind kind, std::size_t number) {
  static const auto& names = *[] {
    auto* all = new std::vector<std::string>;
    for (std::size_t k = 0; k < max_chain_operands; ++k) {
      for (const char* letter : {"v", "g", "s"}) all->push_back(text_of(letter, k));
    }
    return all;
  }();
  return names[std::size(operand_kinds) * number + std::size_t(kind)].c_str();
}

/// Lists a chain's steps. Beside each value it computes whether that rests on a gather out of
/// range.
class Lister {
 public:
  static constexpr int never = -1;

  struct Value {
    int step = -1;
    int out_of_range = never;
  };

  explicit Lister(std::vector<Listing::Step>& steps) : steps_(steps) {}

  void add(const Canonical::Step& given, int parameter) {
    std::array<Value, 3> from;
    for (int k = 0; k < info(given.operation).arity; ++k) from[k] = values_[given.arguments[k]];
    const Listing::Step step{
        given.operation, given.type, {from[0].step, from[1].step, from[2].step}, parameter};
    if (step.operation == Operation::gather)
      from[1].out_of_range = emit({Operation::lacks, Type::boolean, step.arguments, parameter});
    if (step.operation == Operation::where) {
      from[1].out_of_range = only_if(from[0].step, from[1].out_of_range);
      if (from[2].out_of_range != never) {
        from[2].out_of_range =
            only_if(logic(Operation::invert, from[0].step, -1), from[2].out_of_range);
      }
    }
    const int out_of_range =
        either(from[0].out_of_range, either(from[1].out_of_range, from[2].out_of_range));
    values_.push_back({emit(step), out_of_range});
  }
  /// The value of the canonical step at that position.
  Value value(int position) const { return values_[position]; }

  int either(int a, int b) {
    return a == never ? b : b == never || a == b ? a : logic(Operation::bitwise_or, a, b);
  }
  int only_if(int condition, int out_of_range) {
    return out_of_range == never ? never : logic(Operation::bitwise_and, condition, out_of_range);
  }

 private:
  int emit(const Listing::Step& step) {
    steps_.push_back(step);
    return static_cast<int>(steps_.size()) - 1;
  }
  int logic(Operation operation, int a, int b) {
    return emit({operation, Type::boolean, {a, b, -1}});
  }

  std::vector<Listing::Step>& steps_;
  std::vector<Value> values_;
};

Parameter parameter(const char* name, Role role, Type type, bool gathered = false) {
  const bool elementwise = (role == Role::input && !gathered) || role == Role::output;
  return {name, role, type, type, elementwise, gathered, false};
}

}  // namespace

Listing::Listing(const Canonical& chain, const Sink& into) : sink(into) {
  if (chain.operands(OperandKind::element).empty())
    parameters.push_back(parameter("n", Role::length, Type::u64));
  std::array<int, std::size(operand_kinds)> first{};
  for (const OperandKind kind : operand_kinds) {
    first[std::size_t(kind)] = static_cast<int>(parameters.size());
    const Role role = kind == OperandKind::scalar ? Role::scalar : Role::input;
    for (std::size_t number = 0; const RawArgument* operand : chain.operands(kind)) {
      parameters.push_back(parameter(operand_name(kind, number++), role, operand->range.type,
                                     kind == OperandKind::gathered));
    }
  }

  Lister lister(steps);
  for (const Canonical::Step& step : chain.steps()) {
    const bool has_parameter = step.operand >= 0;
    lister.add(step,
               has_parameter ? first[std::size_t(kind_of(step.operation))] + step.operand : -1);
  }
  for (const int position : chain.roots()) {
    const Lister::Value root = lister.value(position);
    roots.push_back(root.step);
    const bool is_predicate = family().counts() && roots.size() == chain.roots().size();
    out_of_range = lister.either(
        is_predicate ? lister.only_if(root.step, out_of_range) : out_of_range, root.out_of_range);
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

abi::Shape Listing::shape() const {
  if (sink.fold == nullptr) return shape_of(parameters, {}, false);
  return shape_of(parameters, sink.fold->fields, !sink.fold->commutes);
}

}  // namespace kiln::detail
