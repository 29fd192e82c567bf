// Prints a listing as an `Expression`: see kernels/row.hpp.
#include "chains/listing.hpp"
#include "kernels/host/shape_of.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

void append(std::string& list, const std::string& item) {
  list += (list.empty() ? "" : ", ") + item;
}

std::string lists(const Listing& listing) {
  std::string inputs;
  std::string shared;
  std::string own;
  std::string outputs;
  std::string results;
  for (std::size_t k = 0; k < listing.parameters.size(); ++k) {
    const Parameter& p = listing.parameters[k];
    if (is_loaded(p)) append(inputs, name_of(p.type));
    if (p.gathered) append(shared, text_of("Gathered<", p.type, ">"));
    if (p.role == Role::scalar && k < listing.sink_parameter)
      append(shared, text_of("Scalar<", p.type, ">"));
    else if (p.role == Role::scalar) append(own, text_of("Optional<", p.type, ">"));
    if (is_stored(p)) append(outputs, name_of(p.type));
    if (p.role == Role::result) append(results, name_of(p.type));
  }
  return text_of("  using Inputs = Tuple<", inputs, ">;\n  using Shared = Tuple<", shared,
                 ">;\n  using Own = Tuple<", own, ">;\n  using Outputs = Tuple<", outputs,
                 ">;\n  using Results = Tuple<", results, ">;\n");
}

std::string value(const Listing& listing, const Listing::Step& step) {
  const char* operand = step.parameter >= 0 ? listing.parameters[step.parameter].name : "";
  std::string arguments;
  for (const int argument : step.arguments) {
    if (argument >= 0) append(arguments, text_of("t", argument));
  }
  if (step.operation == Operation::index) return "i";
  if (arguments.empty()) return operand;
  if (step.operation == Operation::gather) return text_of(operand, ".peek(", arguments, ")");
  if (step.operation == Operation::lacks) return text_of(operand, ".lacks(", arguments, ")");
  if (is_search(step.operation))
    return text_of(operand, ".place_of(", arguments,
                   step.operation == Operation::search_left ? ", Side::left)" : ", Side::right)");
  if (step.operation == Operation::view)
    return text_of("bit_cast<", step.type, ">(", arguments, ")");
  if (step.operation == Operation::cast)
    return text_of("op::cast<", step.type, ">(", arguments, ")");
  return text_of("op::", info(step.operation).name, "(", arguments, ")");
}

std::string element(const Listing& listing) {
  std::string text = "  static KILN_FN void element(auto& sink, i64 i";
  for (const Parameter& p : std::span(listing.parameters).first(listing.sink_parameter)) {
    if (p.gathered) text += text_of(", const Gathered<", p.type, ">& ", p.name);
    else if (p.role != Role::length) text += text_of(", ", p.type, " ", p.name);
  }
  text += ") {\n";
  for (std::size_t k = 0; k < listing.steps.size(); ++k) {
    const Listing::Step& step = listing.steps[k];
    // Not const: NVRTC would try to fold each one along every path, in exponential time.
    text += text_of("    ", step.type, " t", k, " = ", value(listing, step), ";\n");
  }
  if (listing.out_of_range >= 0) text += text_of("    g0.report(t", listing.out_of_range, ");\n");
  std::span<const int> roots = listing.roots;
  if (listing.family().counts()) {
    text += text_of("    sink.keep(t", roots.back(), ");\n");
    roots = roots.first(roots.size() - 1);
  }
  std::string values;
  for (const int root : roots) append(values, text_of("t", root));
  if (listing.sink.fold == nullptr) return text_of(text, "    sink.store(", values, ");\n  }\n");
  return text_of(text, "    sink.fold(Fold::term(i, ", values, "));\n  }\n");
}

std::string finish(const Sink& sink) {
  std::string parameters;
  std::string fields;
  for (std::size_t k = 0; k < sink.fold->fields.size(); ++k) {
    append(parameters, text_of(sink.fold->fields[k], " field", k));
    append(fields, text_of("field", k));
  }
  return text_of("  using Fold = ChainFold;\n  static constexpr bool inclusive = ",
                 sink.kind == "inclusive" ? "true" : "false",
                 ";\n  static KILN_FN void finish(auto& sink, ", parameters,
                 ", const auto&...) {\n    sink.store(get<", sink.reading, ">(Fold::read(", fields,
                 ")));\n  }\n");
}

}  // namespace

std::string cuda_source(const Listing& listing) {
  const char* name = listing.family().name;
  const FoldCode* fold = listing.sink.fold;
  return text_of("#include \"families/", name, "/cuda.cuh\"\nnamespace kiln::skeleton {\n",
                 fold != nullptr ? fold->cuda : "", "struct Chain : Expression {\n", lists(listing),
                 fold != nullptr ? finish(listing.sink) : "", element(listing),
                 "};\nextern \"C\" __global__ void __launch_bounds__(tuning::", name,
                 "_threads) kiln_chain(Launch launch, Row<Chain> row) {\n  ", name,
                 "(launch, row);\n}\n}\n");
}

}  // namespace kiln::detail
