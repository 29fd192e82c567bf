#include "runtime/fail.hpp"

namespace kiln::detail {

void Part::append_to(std::string& text) const {
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_arithmetic_v<T>) text += std::to_string(value);
        else if constexpr (!Same<T, Device>) text += value;
        else
          text += value.backend == Backend::cpu ? "cpu" : "cuda:" + std::to_string(value.ordinal);
      },
      value_);
}

std::string join_parts(std::initializer_list<Part> parts) {
  std::string text;
  for (const Part& part : parts) part.append_to(text);
  return text;
}

void fail_with(std::initializer_list<Part> parts) { throw Error(join_parts(parts)); }

}  // namespace kiln::detail
