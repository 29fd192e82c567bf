// Prints a listing as a row of a pattern table.
#include <algorithm>

#include "chains/listing.hpp"
#include "jit/sha256.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

/// Writes steps as expressions. One that is used twice, or nested deeply, gets a name under `let`.
class Expressions {
 public:
  explicit Expressions(const Listing& listing) : listing_(listing), texts_(listing.steps.size()) {
    std::vector<int> uses(listing.steps.size());
    for (const int root : listing.roots) ++uses[root];
    for (std::size_t k = uses.size(); k-- > 0;) {
      for (const int argument : listing.steps[k].arguments) {
        if (argument >= 0 && uses[k] > 0) ++uses[argument];
      }
    }
    for (std::size_t k = 0, names = 0; k < uses.size(); ++k) {
      if (uses[k] == 0) continue;
      texts_[k] = write(listing.steps[k]);
      if (texts_[k].depth == 0 || (uses[k] == 1 && texts_[k].depth < deepest)) continue;
      const std::string name = text_of("t", names++);
      named += text_of(name, " = ", texts_[k].text, "\n");
      texts_[k] = {name};
    }
  }

  std::string quoted(int step) const { return text_of("\"", texts_[step].text, "\""); }

  std::string named;

 private:
  static constexpr int deepest = 8;

  struct Text {
    std::string text;
    int depth = 0;
    bool is_infix = false;
  };

  Text write(const Listing::Step& step) const {
    const OperationInfo& operation = info(step.operation);
    const char* operand = step.parameter >= 0 ? listing_.parameters[step.parameter].name : "i";
    if (operation.arity == 0) return {operand};
    const bool is_infix = operation.arity == 2 && *operation.symbol != '\0';
    std::string list;
    int depth = 0;
    for (int k = 0; k < operation.arity; ++k) {
      const Text& part = texts_[step.arguments[k]];
      depth = std::max(depth, part.depth + 1);
      if (k > 0) list += is_infix ? text_of(" ", operation.symbol, " ") : ", ";
      list += is_infix && part.is_infix ? text_of("(", part.text, ")") : part.text;
    }
    if (is_infix) return {list, depth, true};
    if (step.operation == Operation::gather) return {text_of(operand, "[", list, "]"), depth};
    if (is_search(step.operation))
      return {text_of("searchsorted(", operand, ", ", list,
                      step.operation == Operation::search_left ? ")" : ", side='right')"),
              depth};
    if (step.operation == Operation::view)
      return {text_of("(", list, ").view(", step.type, ")"), depth};
    const char* function = step.operation == Operation::cast ? name_of(step.type) : operation.name;
    return {text_of(function, "(", list, ")"), depth};
  }

  const Listing& listing_;
  std::vector<Text> texts_;
};

std::string operand_list(const Listing& listing, const char* key, Role role) {
  std::string list;
  for (const Parameter& p : std::span(listing.parameters).first(listing.sink_parameter)) {
    if (p.role == role) list += text_of(list.empty() ? "" : ", ", "\"", p.name, ": ", p.type, "\"");
  }
  return list.empty() ? "" : text_of(key, " = [", list, "]\n");
}

std::string expression_keys(const Listing& listing) {
  const Expressions expressions(listing);
  std::string keys;
  if (!expressions.named.empty()) keys += text_of("let = \"\"\"\n", expressions.named, "\"\"\"\n");
  std::span<const int> roots = listing.roots;
  if (listing.family().counts()) {
    keys += text_of("keep = ", expressions.quoted(roots.back()), "\n");
    roots = roots.first(roots.size() - 1);
  }
  std::string list;
  for (const int root : roots) list += (list.empty() ? "" : ", ") + expressions.quoted(root);
  return text_of(keys, "expr = ", roots.size() > 1 ? "[" + list + "]" : list, "\n");
}

std::string sink_keys(const Sink& sink) {
  if (sink.fold == nullptr) return "";
  std::string keys = text_of("op = \"", sink.fold->name, "\"\n");
  if (const std::string_view field = sink.fold->readings[sink.reading].name; !field.empty())
    keys += text_of("result = \"", field, "\"\ntypes = [\"", sink.fold->type, "\"]\n");
  return sink.kind.empty() ? keys : text_of(keys, "kind = \"", sink.kind, "\"\n");
}

}  // namespace

std::vector<Section> table_sections(const Listing& listing) {
  std::vector<Section> sections;
  if (const FoldCode* fold = listing.sink.fold; fold != nullptr && *fold->definition != '\0')
    sections.push_back({text_of("[fold.", fold->name, "]"), fold->definition});
  const std::string keys = operand_list(listing, "in", Role::input) +
                           operand_list(listing, "scalars", Role::scalar) +
                           expression_keys(listing) + sink_keys(listing.sink);
  sections.push_back(
      {text_of("[", listing.family().chain.section, ".chain_", sha256(keys).substr(0, 12), "]"),
       keys});
  return sections;
}

std::string table_text(const Listing& listing) {
  std::string text;
  for (const Section& section : table_sections(listing))
    text += text_of(text.empty() ? "" : "\n", section.header, "\n", section.keys);
  return text;
}

}  // namespace kiln::detail
