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
#include "runtime/fork.hpp"

namespace kiln::detail {
namespace {

struct Form {
  Match row;
  std::vector<Tree> roots;
};

/// Reads trees in prefix order. The word `same` stands for an operation that was finished earlier.
class FormReader {
 public:
  explicit FormReader(const char* form) : words_(form) {
    words_.imbue(std::locale::classic());
    words_ >> sink;
  }

  bool is_finished() { return (words_ >> std::ws).eof(); }

  Tree tree() {
    std::string name;
    std::string type_name;
    std::uint64_t position = 0;
    words_ >> name >> type_name >> position;
    if (name == "same") return finished_[position];
    const auto all = operations();
    const auto found = std::find_if(all.begin(), all.end(),
                                    [&](const OperationInfo& known) { return name == known.name; });
    const auto operation = static_cast<Operation>(found - all.begin());
    Type type = Type::boolean;
    while (type_name != name_of(type)) type = static_cast<Type>(static_cast<int>(type) + 1);

    const Argument parameter =
        Access::argument({ArgumentKind::value, {nullptr, 0, type, {}}, position});
    if (found->arity == 0) return {operation, parameter, Tree::no_length};
    finished_.push_back(reaches_into(operation) ? Tree(operation, parameter, tree())
                        : found->arity == 1     ? Tree(operation, type, {tree()})
                        : found->arity == 2     ? Tree(operation, type, {tree(), tree()})
                                                : Tree(operation, type, {tree(), tree(), tree()}));
    return finished_.back();
  }

  std::string sink;

 private:
  std::istringstream words_;
  std::vector<Tree> finished_;
};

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
      if (*kernel.code.form == '\0') continue;
      FormReader reader(kernel.code.form);
      Form form{{&table, &kernel}, {}};
      while (!reader.is_finished()) form.roots.push_back(reader.tree());
      forms_.emplace(std::pair(form.roots[0].get()->shape, reader.sink), form);
    }
  }

  Mutex mutex_;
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

  bool solve_all(Roots row, Roots chain, const Goal* rest) {
    if (row.empty()) return solve(rest);
    const Goal last{*row.back().get(), *chain.back().get(), rest};
    return solve_all(row.first(row.size() - 1), chain.first(row.size() - 1), &last);
  }

 private:
  bool solve(const Goal* goal) {
    if (goal == nullptr) return true;
    const Node& row = goal->row;
    const Node& chain = goal->chain;
    if (--budget_ < 0 || depth_ == longest_path || row.shape != chain.shape ||
        row.operation != chain.operation || row.type != chain.type)
      return false;
    const std::pair pair(&row, &chain);
    const bool is_shared = row.arity > 0 && row.owners > 1;
    const bool is_met_again = is_shared && std::ranges::find(shared_, pair) != shared_.end();
    if (is_shared) shared_.push_back(pair);
    ++depth_;
    const bool solved = is_met_again ? solve(goal->rest) : bind_and_solve(row, chain, goal->rest);
    --depth_;
    if (is_shared) shared_.pop_back();
    return solved;
  }

  /// Each pair on the path is a few frames of the stack. A chain's own row needs fewer.
  static constexpr std::size_t longest_path = 4 * max_chain_operations;

  bool bind_and_solve(const Node& row, const Node& chain, const Goal* rest) {
    const bool binds = row.operation == Operation::element || row.operation == Operation::scalar ||
                       reaches_into(row.operation);
    if (!binds) return solve_children(row, chain, rest);
    const RawArgument*& slot = bound_[row.operand.bits];
    if (slot != nullptr) return is_same(*slot, chain.operand) && solve_children(row, chain, rest);
    slot = &chain.operand;
    if (solve_children(row, chain, rest)) return true;
    slot = nullptr;
    return false;
  }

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
  /// Of the pairs that match so far: their number, and those that may be met again.
  std::size_t depth_ = 0;
  std::vector<std::pair<const Node*, const Node*>> shared_;
  /// The search is exponential at worst; giving up only means another path.
  int budget_ = 100'000;
};

}  // namespace

Match find_row(Roots roots, const Sink& sink, std::size_t length, Backend backend,
               Arguments& arguments) {
  static auto& forms = *new Forms;
  for (const Form* form : forms.like(sink_name(sink), *roots[0].get())) {
    const Kernel& kernel = *form->row.kernel;
    if (backend == Backend::cuda && !kernel.runs_on_cuda()) continue;
    Unifier unifier(kernel.parameters.size());
    if (!unifier.solve_all(form->roots, roots, nullptr)) continue;
    for (std::size_t k = 0; k < kernel.parameters.size(); ++k) {
      if (kernel.parameters[k].role == Role::length) arguments.push_back(length_argument(length));
      else if (unifier.operand(k) != nullptr) arguments.push_back(*unifier.operand(k));
    }
    return form->row;
  }
  return {};
}

}  // namespace kiln::detail
