#pragma once

#include <kiln/device.hpp>
#include <kiln/error.hpp>
#include <string>
#include <string_view>

namespace kiln::detail {

inline std::string text_of(std::string_view text) { return std::string(text); }
inline std::string text_of(Type type) { return name_of(type); }
inline std::string text_of(Device device) {
  return device.backend == Backend::cpu ? "cpu" : "cuda:" + std::to_string(device.ordinal);
}
template <class T>
  requires std::is_arithmetic_v<T>
std::string text_of(T number) {
  return std::to_string(number);
}

template <class... Parts>
std::string join(const Parts&... parts) {
  std::string text;
  ((text += text_of(parts)), ...);
  return text;
}

template <class... Parts>
[[noreturn, gnu::cold]] void fail(const Parts&... parts) {
  throw Error(join(parts...));
}

/// For handles whose state is null once they are moved from.
template <class State>
State& alive(State* state, const char* what) {
  if (state == nullptr) fail("this ", what, " was moved from; assign a new one before using it");
  return *state;
}

}  // namespace kiln::detail
