// Writes a listing as a row of a pattern table.
#include <map>

#include "chains/listing.hpp"
#include "jit/sha256.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

std::string expression(const Listing& listing, int number, bool bracketed = false) {
  static const std::map<Operation, const char*> symbols = {
      {Operation::add, "+"},        {Operation::subtract, "-"},       {Operation::multiply, "*"},
      {Operation::divide, "/"},     {Operation::less, "<"},           {Operation::less_equal, "<="},
      {Operation::greater, ">"},    {Operation::greater_equal, ">="}, {Operation::equal, "=="},
      {Operation::not_equal, "!="}, {Operation::bitwise_and, "&"},    {Operation::bitwise_or, "|"}};
  const Listing::Step& step = listing.steps[number];
  if (const auto symbol = symbols.find(step.operation); symbol != symbols.end()) {
    const std::string text = join(expression(listing, step.arguments[0], true), " ", symbol->second,
                                  " ", expression(listing, step.arguments[1], true));
    return bracketed ? "(" + text + ")" : text;
  }
  std::string arguments;
  for (const int argument : step.arguments) {
    if (argument >= 0) arguments += (arguments.empty() ? "" : ", ") + expression(listing, argument);
  }
  switch (step.operation) {
    case Operation::index: return "i";
    case Operation::element:
    case Operation::scalar: return listing.parameters[step.parameter].name;
    case Operation::gather:
      return join(listing.parameters[step.parameter].name, "[", arguments, "]");
    case Operation::cast: return join(step.type, "(", arguments, ")");
    default: return join(info(step.operation).name, "(", arguments, ")");
  }
}

std::string operand_list(const Listing& listing, const char* key, Role role) {
  std::string list;
  for (const Parameter& parameter : listing.parameters) {
    if (parameter.role != role || std::string_view(parameter.name) == "init") continue;
    list += join(list.empty() ? "" : ", ", "\"", parameter.name, ": ", parameter.type, "\"");
  }
  return list.empty() ? "" : join(key, " = [", list, "]\n");
}

std::string keys_of(const Listing& listing) {
  std::string keys =
      operand_list(listing, "in", Role::input) + operand_list(listing, "scalars", Role::scalar);
  if (listing.keep >= 0) keys += join("keep = \"", expression(listing, listing.keep), "\"\n");
  keys += join("expr = \"", expression(listing, listing.value), "\"\n");
  if (listing.sink == Sink::Kind::reduce || listing.scans())
    keys += join("op = \"", fold_name(listing.fold), "\"\n");
  if (listing.scans())
    keys += join("kind = \"",
                 listing.sink == Sink::Kind::inclusive_scan ? "inclusive" : "exclusive", "\"\n");
  return keys;
}

/// A table's limits: generator/forms.py and generator/bodies.py.
bool fits_a_row(const Listing& listing) {
  return listing.written_size <= max_chain_nodes && listing.parameters.size() <= 32;
}

}  // namespace

std::string row_name(const Listing& listing) {
  return "chain_" + sha256(fits_a_row(listing) ? keys_of(listing) : listing.key()).substr(0, 12);
}

std::string table_row(const Listing& listing) {
  if (!fits_a_row(listing))
    return join("# ", row_name(listing),
                " is too large for a row; collect a part of the chain first.\n");
  const char* family = listing.sink == Sink::Kind::reduce ? "map_reduce" : listing.family().name;
  return join("[", family, ".", row_name(listing), "]\n", keys_of(listing));
}

}  // namespace kiln::detail
