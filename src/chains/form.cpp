// A row's form, which the generator writes, is read back into a tree whose leaves name parameters.
// A chain matches if it can be laid over that tree, trying both orders of commutative operands, so
// that each parameter always meets the same operand.
#include "chains/form.hpp"

#include <algorithm>
#include <kiln/dispatch.hpp>
#include <map>
#include <mutex>
#include <sstream>

#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

struct Form {
  Match row;
  Tree value;
  Tree keep;
};

Tree read_tree(std::istream& words) {
  std::string name;
  std::string type_name;
  std::uint64_t position = 0;
  words >> name >> type_name >> position;
  const auto all = operations();
  const auto found = std::find_if(all.begin(), all.end(),
                                  [&](const OperationInfo& known) { return name == known.name; });
  if (found == all.end())
    fail("a table uses the function '", name,
         "', which this kiln lacks; rebuild it with this version's kiln-gen");
  const auto operation = static_cast<Operation>(found - all.begin());
  Type type = Type::boolean;
  while (type_name != name_of(type)) type = static_cast<Type>(static_cast<int>(type) + 1);

  const Argument parameter =
      Access::argument({ArgumentKind::value, {nullptr, 0, type, {}}, position});
  if (found->arity == 0) return {operation, parameter, Tree::no_length};
  if (operation == Operation::gather) return {parameter, read_tree(words)};
  if (found->arity == 1) return {operation, type, {read_tree(words)}};
  if (found->arity == 2) return {operation, type, {read_tree(words), read_tree(words)}};
  return {operation, type, {read_tree(words), read_tree(words), read_tree(words)}};
}

class Forms {
 public:
  /// Forms are never removed, so the pointers stay valid.
  std::vector<const Form*> like(const std::string& sink, const Node& value) {
    const std::vector<const Registry*> tables = registries();
    const std::lock_guard lock(mutex_);
    for (; indexed_ < tables.size(); ++indexed_) index(*tables[indexed_]);
    std::vector<const Form*> found;
    for (auto [next, end] = forms_.equal_range({value.shape, sink}); next != end; ++next)
      found.push_back(&next->second);
    return found;
  }

 private:
  void index(const Registry& table) {
    for (const Kernel& kernel : table.kernels) {
      std::istringstream words(kernel.code.form);
      words.imbue(std::locale::classic());
      std::string sink;
      if (!(words >> sink)) continue;
      const Form form{
          {&table, &kernel}, read_tree(words), sink == "select" ? read_tree(words) : Tree()};
      forms_.emplace(std::pair(form.value.get()->shape, sink), form);
    }
  }

  std::mutex mutex_;
  std::size_t indexed_ = 0;
  std::multimap<std::pair<std::uint64_t, std::string>, Form> forms_;
};

class Unifier {
 public:
  /// Pairs of a row's node and a chain's that remain to be matched.
  struct Goal {
    const Node& row;
    const Node& chain;
    const Goal* rest;
  };

  explicit Unifier(std::size_t parameters) : bound_(parameters) {}
  const RawArgument* operand(std::size_t position) const { return bound_[position]; }

  bool solve(const Goal* goal) {
    if (goal == nullptr) return true;
    const Node& row = goal->row;
    const Node& chain = goal->chain;
    if (--budget_ < 0 || row.shape != chain.shape || row.operation != chain.operation ||
        row.type != chain.type)
      return false;
    const bool binds = row.operation == Operation::element || row.operation == Operation::scalar ||
                       row.operation == Operation::gather;
    if (!binds) return solve_children(row, chain, goal->rest);
    const RawArgument*& slot = bound_[row.operand.bits];
    if (slot != nullptr)
      return is_same(*slot, chain.operand) && solve_children(row, chain, goal->rest);
    slot = &chain.operand;
    if (solve_children(row, chain, goal->rest)) return true;
    slot = nullptr;
    return false;
  }

 private:
  static bool is_same(const RawArgument& a, const RawArgument& b) {
    return a.range.data == b.range.data && a.range.size == b.range.size && a.bits == b.bits;
  }

  bool solve_children(const Node& row, const Node& chain, const Goal* rest) {
    if (row.arity == 0) return solve(rest);
    for (int swapped = 0; swapped <= (info(row.operation).commutative ? 1 : 0); ++swapped) {
      const int last = row.arity - 1;
      const Goal third{row.child(last), chain.child(last), rest};
      const Goal second{row.child(std::min(last, 1)), chain.child(std::min(last, 1 - swapped)),
                        row.arity > 2 ? &third : rest};
      const Goal first{row.child(0), chain.child(swapped), row.arity > 1 ? &second : rest};
      if (solve(&first)) return true;
    }
    return false;
  }

  std::vector<const RawArgument*> bound_;
  /// The search is exponential at worst; giving up only means another path.
  int budget_ = 100'000;
};

}  // namespace

Match find_row(const Node& value, const Sink& sink, std::size_t length, Backend backend,
               Arguments& arguments) {
  static auto& forms = *new Forms;
  if (value.size > max_chain_nodes) return {};
  for (const Form* form : forms.like(sink_name(sink), value)) {
    const Kernel& kernel = *form->row.kernel;
    if (backend == Backend::cuda && !kernel.runs_on_cuda()) continue;
    const bool selects = sink.kind == Sink::Kind::select;
    const Unifier::Goal keep{selects ? *form->keep.get() : value,
                             selects ? *sink.keep.get() : value, nullptr};
    const Unifier::Goal first{*form->value.get(), value, selects ? &keep : nullptr};
    Unifier unifier(kernel.parameters.size());
    if (!unifier.solve(&first)) continue;
    for (std::size_t k = 0; k < kernel.parameters.size(); ++k) {
      if (kernel.parameters[k].role == Role::length) arguments.push_back(length_argument(length));
      else if (unifier.operand(k) != nullptr) arguments.push_back(*unifier.operand(k));
    }
    return form->row;
  }
  return {};
}

}  // namespace kiln::detail
