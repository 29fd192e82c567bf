#pragma once

#include <concepts>
#include <kiln/device.hpp>
#include <kiln/error.hpp>
#include <string>
#include <string_view>
#include <variant>

namespace kiln::detail {

/// A piece of a message. It is trivial, so that the many places that can fail compile to little.
class Part {
 public:
  Part(std::string_view text) : value_(text) {}
  Part(const char* text) : value_(text) {}
  Part(const std::string& text) : value_(std::string_view(text)) {}
  Part(Type type) : value_(name_of(type)) {}
  Part(Device device) : value_(device) {}
  Part(std::signed_integral auto number) : value_(std::int64_t{number}) {}
  Part(std::unsigned_integral auto number) : value_(std::uint64_t{number}) {}
  Part(double number) : value_(number) {}

  void append_to(std::string& text) const;

 private:
  std::variant<std::string_view, Device, std::int64_t, std::uint64_t, double> value_;
};

KILN_API std::string text_of_parts(std::initializer_list<Part> parts);
[[noreturn, gnu::cold]] KILN_API void fail_with(std::initializer_list<Part> parts);

template <class... Parts>
std::string text_of(const Parts&... parts) {
  return text_of_parts({Part(parts)...});
}

template <class... Parts>
[[noreturn, gnu::cold]] void fail(const Parts&... parts) {
  fail_with({Part(parts)...});
}

/// For handles whose state is null once they are moved from.
template <class State>
State& alive(State* state, const char* what) {
  if (state == nullptr) fail("this ", what, " was moved from; assign a new one before using it");
  return *state;
}

}  // namespace kiln::detail
