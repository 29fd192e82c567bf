// A row's form, which the generator writes, is read back into a tree whose leaves name parameters.
// Rows are indexed by that tree's shape, which is the same for any order of commutative operands.
// A chain of the same shape matches if each parameter always meets the same operand.
#include "chains/form.hpp"

#include <algorithm>
#include <deque>
#include <kiln/dispatch.hpp>
#include <mutex>
#include <set>
#include <sstream>
#include <unordered_map>

#include "chains/canonical.hpp"
#include "runtime/fail.hpp"
#include "runtime/fork.hpp"
#include "runtime/functions.hpp"

namespace kiln::detail {
namespace {

struct Form {
  Match row;
  std::string sink;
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
  std::vector<const Form*> of_shape(std::uint64_t shape) {
    const std::size_t tables = registry_count();
    // A loop that calls one chain without a row takes no lock.
    thread_local std::pair<std::uint64_t, std::size_t> last_miss;
    if (last_miss == std::pair(shape, tables)) return {};

    const std::lock_guard lock(mutex_);
    for (; indexed_ < tables; ++indexed_) index(*registries()[indexed_]);
    if (const auto found = by_shape_.find(shape); found != by_shape_.end()) return found->second;
    last_miss = {shape, tables};
    return {};
  }

 private:
  void index(const Registry& table) {
    for (const Kernel& kernel : table.kernels) {
      if (*kernel.code.form == '\0') continue;
      FormReader reader(kernel.code.form);
      Form& form = forms_.emplace_back(Form{{&table, &kernel}, reader.sink, {}});
      while (!reader.is_finished()) form.roots.push_back(reader.tree());
      by_shape_[form.roots[0].get()->shape].push_back(&form);
    }
  }

  Mutex mutex_;
  std::size_t indexed_ = 0;
  std::deque<Form> forms_;
  std::unordered_map<std::uint64_t, std::vector<const Form*>> by_shape_;
};

/// One walk over a row and a chain side by side, which gives each parameter its operand.
///
/// The shapes say which commutative operands correspond, except at a tie, where both have the same
/// shape. There the next bit of `swaps` decides. It matters only if the row repeats a parameter.
class Binding {
 public:
  Binding(Roots row, Roots chain, unsigned swaps) : swaps_(swaps) {
    holds = std::ranges::equal(row, chain, [this](const Tree& ours, const Tree& theirs) {
      return bind(*ours.get(), *theirs.get());
    });
  }

  const RawArgument* operands[max_operands] = {};  ///< By the position of their parameters.
  int ties = 0;                                    ///< Those that the walk came to.
  bool holds = false;

 private:
  bool bind(const Node& row, const Node& chain) {
    if (row.shape != chain.shape || row.operation != chain.operation || row.type != chain.type)
      return false;
    if (row.arity > 0 && row.owners > 1 && !shared_.emplace(&row, &chain).second) return true;
    if (has_operand(row.operation)) {
      const RawArgument*& bound = operands[row.operand.bits];
      if (bound == nullptr) bound = &chain.operand;
      if (!is_same(*bound, chain.operand)) return false;
    }
    const bool swaps = info(row.operation).commutative && is_swapped(row, chain);
    for (int k = 0; k < row.arity; ++k) {
      if (!bind(row.child(k), chain.child(swaps ? 1 - k : k))) return false;
    }
    return true;
  }

  bool is_swapped(const Node& row, const Node& chain) {
    if (row.child(0).shape != row.child(1).shape) return row.child(0).shape != chain.child(0).shape;
    ++ties;
    return (std::exchange(swaps_, swaps_ >> 1) & 1) != 0;
  }

  static bool is_same(const RawArgument& a, const RawArgument& b) {
    return a.range.data == b.range.data && a.range.size == b.range.size && a.bits == b.bits;
  }

  unsigned swaps_;
  std::set<std::pair<const Node*, const Node*>> shared_;
};

/// Ties after so many must be in the row's own order.
constexpr int most_swapped_ties = 12;

}  // namespace

Match find_row(Roots roots, const Sink& sink, std::size_t length, Backend backend,
               Arguments& arguments) {
  static auto& forms = *new Forms;
  for (const Form* form : forms.of_shape(roots[0].get()->shape)) {
    const Kernel& kernel = *form->row.kernel;
    if (form->sink != sink_name(sink) || (backend == Backend::cuda && !kernel.runs_on_cuda()))
      continue;
    for (unsigned swaps = 0, orders = 1; swaps < orders; ++swaps) {
      const Binding binding(form->roots, roots, swaps);
      orders = std::max(orders, 1U << std::min(binding.ties, most_swapped_ties));
      if (!binding.holds) continue;
      for (std::size_t k = 0; k < kernel.parameters.size(); ++k) {
        if (kernel.parameters[k].role == Role::length) arguments.push_back(length_argument(length));
        else if (binding.operands[k] != nullptr) arguments.push_back(*binding.operands[k]);
      }
      return form->row;
    }
  }
  return {};
}

}  // namespace kiln::detail
