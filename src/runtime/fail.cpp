#include "runtime/fail.hpp"

#include <charconv>

namespace kiln::detail {
namespace {

std::string shortest(auto number) {
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), number).ptr};
}

}  // namespace

void Part::append_to(std::string& text) const {
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_arithmetic_v<T>) text += shortest(value);
        else if constexpr (!Same<T, Device>) text += value;
        else
          text += value.backend == Backend::cpu ? "cpu" : "cuda:" + std::to_string(value.ordinal);
      },
      value_);
}

std::string text_of_parts(std::initializer_list<Part> parts) {
  std::string text;
  for (const Part& part : parts) part.append_to(text);
  return text;
}

void fail_with(std::initializer_list<Part> parts) { throw Error(text_of_parts(parts)); }

}  // namespace kiln::detail
