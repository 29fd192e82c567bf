#include "harness/value.hpp"

#include <bit>
#include <cstring>
#include <sstream>

namespace kiln::harness::reference {

using detail::with_type;

bool Value::is_float() const {
  return with_type(type, []<class T>(T) { return !std::is_integral_v<T>; });
}

double Value::number() const {
  return with_type(type, [&]<class T>(T) {
    if constexpr (!std::is_integral_v<T>) return std::bit_cast<double>(bits);
    else return static_cast<double>(static_cast<T>(bits));
  });
}

bool Value::is_telling() const {
  constexpr double vast = 1e30;
  const bool vanishes = slack > 0 && std::abs(number()) + slack < 1 / vast;
  return !strays && slack != anything && std::abs(number()) < vast && !vanishes;
}

bool Value::admits(const Value& found) const {
  if (slack == anything || found.slack == anything || bits == found.bits) return true;
  if (!is_float()) return false;
  if (std::isnan(number()) && std::isnan(found.number())) return true;
  const double distance = std::abs(number() - found.number());
  return slack + found.slack > 0 ? distance <= slack + found.slack : is_loose && distance == 0;
}

std::string Value::mismatch(std::size_t place, const Value& found) const {
  std::ostringstream text;
  text.precision(17);
  const auto print = [&](const Value& value) {
    with_type(type, [&]<class T>(T) {
      if constexpr (!std::is_integral_v<T>) text << value.number();
      else if constexpr (std::is_signed_v<T>) text << static_cast<std::int64_t>(value.bits);
      else text << value.bits;
    });
  };
  text << "element " << place << " is ";
  print(found);
  text << ", not ";
  print(*this);
  text << " (within " << slack << ")";
  return text.str();
}

Value real(Type type, double number) {
  return with_type(type, [&]<class T>(T) {
    if constexpr (!std::is_integral_v<T>) number = static_cast<double>(static_cast<T>(number));
    return Value{.type = type, .bits = std::bit_cast<std::uint64_t>(number)};
  });
}

Value bits(Type type, std::uint64_t integer) {
  return with_type(type, [&]<class T>(T) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an i8 is a number, whose sign is to extend.
    if constexpr (std::is_integral_v<T>) integer = static_cast<T>(integer);
    return Value{.type = type, .bits = integer};
  });
}

Value load(Type type, const void* from) {
  return with_type(type, [&]<class T>(T) {
    std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> stored;  // It may be poison.
    std::memcpy(&stored, from, sizeof stored);
    if constexpr (!std::is_integral_v<T>) return real(type, static_cast<double>(stored));
    else return Value{.type = type, .bits = static_cast<std::uint64_t>(stored)};
  });
}

void store(const Value& value, void* to) {
  with_type(value.type, [&]<class T>(T) {
    T stored;
    if constexpr (std::is_integral_v<T>) stored = static_cast<T>(value.bits);
    else stored = static_cast<T>(value.number());
    std::memcpy(to, &stored, sizeof stored);
  });
}

}  // namespace kiln::harness::reference
