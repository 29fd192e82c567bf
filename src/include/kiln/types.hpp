// The element types that kernels know.
#pragma once

#if __cplusplus < 202002L
#error "kiln needs C++20; compile with -std=c++20"
#endif

#include <cstddef>
#include <cstdint>
#include <kiln/lists.hpp>
#include <limits>
#include <type_traits>

#define KILN_API __attribute__((visibility("default")))

namespace kiln {

namespace detail {
KILN_API std::uint16_t short_float_bits(double number, int exponent_bits);
KILN_API float short_float_value(std::uint16_t bits, int exponent_bits);
}  // namespace detail

/// A float of 16 bits, laid out as CUDA's are. It is stored and converted, never computed with.
template <int ExponentBits>
struct ShortFloat {
  static constexpr int exponent_bits = ExponentBits;
  std::uint16_t bits;

  ShortFloat() = default;
  /// Rounds to the nearest, and ties to even.
  explicit ShortFloat(double number) : bits(detail::short_float_bits(number, exponent_bits)) {}
  explicit operator float() const { return detail::short_float_value(bits, exponent_bits); }
  explicit operator double() const { return detail::short_float_value(bits, exponent_bits); }
};
using Float16 = ShortFloat<5>;
using BFloat16 = ShortFloat<8>;

/// The type of an element, as a table spells it: `f32`, `i64` and so on, but `boolean` for bool.
enum class Type : std::uint8_t {
#define KILN_ENUMERATOR(enumerator, name, T) enumerator,
  KILN_EACH_TYPE(KILN_ENUMERATOR)
#undef KILN_ENUMERATOR
};

namespace detail {

template <class T, class... Choices>
concept Same = (std::is_same_v<T, Choices> || ...);

template <class T>
constexpr T highest = std::is_floating_point_v<T> ? std::numeric_limits<T>::infinity()
                                                  : std::numeric_limits<T>::max();
template <class T>
constexpr T lowest = std::is_floating_point_v<T> ? T(-std::numeric_limits<T>::infinity())
                                                 : std::numeric_limits<T>::min();

template <class T>
std::uint64_t bits_of(T value) {
  std::uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

/// 1 if an integer lies above the range of the integer type T, -1 if below, and otherwise 0.
template <class T, class U>
constexpr std::int8_t excess_of([[maybe_unused]] U number) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool> && std::is_integral_v<U>) {
    const auto wide = static_cast<long double>(number);
    return static_cast<std::int8_t>((wide > highest<T>)-(wide < lowest<T>));
  } else {
    return 0;
  }
}

constexpr Type all_types[] = {
#define KILN_VALUE(enumerator, name, T) Type::enumerator,
    KILN_EACH_TYPE(KILN_VALUE)
#undef KILN_VALUE
};
constexpr Type last_type = all_types[sizeof all_types / sizeof *all_types - 1];

template <class T>
struct TypeOf {};
#define KILN_TYPE_OF(enumerator, name, T) \
  template <>                             \
  struct TypeOf<T> : std::integral_constant<Type, Type::enumerator> {};
KILN_EACH_TYPE(KILN_TYPE_OF)
#undef KILN_TYPE_OF

/// Calls f with a value of the C++ type that `type` stands for.
template <class F>
constexpr decltype(auto) with_type(Type type, F&& f) {
  switch (type) {
#define KILN_CASE(enumerator, name, T) \
  case Type::enumerator: return f(T{});
    KILN_EACH_TYPE(KILN_CASE)
#undef KILN_CASE
  }
  __builtin_unreachable();
}

}  // namespace detail

template <class T>
concept Element = requires { detail::TypeOf<T>::value; };

template <Element T>
constexpr Type type_of = detail::TypeOf<T>::value;

constexpr std::size_t size_of(Type type) {
  return detail::with_type(type, [](auto value) { return sizeof value; });
}

/// As a table spells it: "f32", "bool".
KILN_API const char* name_of(Type type);

/// The built-in operations of scans and reductions: sum, prod, min, max, argmin, argmax, mean, var,
/// any, all, first, bit_and, bit_or and bit_xor.
enum class Fold : std::uint8_t {
#define KILN_ENUMERATOR(name, ...) name,
  KILN_EACH_FOLD(KILN_ENUMERATOR)
#undef KILN_ENUMERATOR
};

}  // namespace kiln
