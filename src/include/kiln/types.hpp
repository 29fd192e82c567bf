// The element types that kernels know.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#define KILN_API __attribute__((visibility("default")))

namespace kiln {

enum class Type : std::uint8_t { boolean, u8, i32, u32, i64, u64, f32, f64 };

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

}  // namespace detail

template <class T>
concept Element = detail::Same<T, bool, std::uint8_t, std::int32_t, std::uint32_t, std::int64_t,
                               std::uint64_t, float, double>;

template <Element T>
constexpr Type type_of = detail::Same<T, bool>            ? Type::boolean
                         : detail::Same<T, std::uint8_t>  ? Type::u8
                         : detail::Same<T, std::int32_t>  ? Type::i32
                         : detail::Same<T, std::uint32_t> ? Type::u32
                         : detail::Same<T, std::int64_t>  ? Type::i64
                         : detail::Same<T, std::uint64_t> ? Type::u64
                         : detail::Same<T, float>         ? Type::f32
                                                          : Type::f64;

constexpr std::size_t size_of(Type type) {
  if (type == Type::boolean || type == Type::u8) return 1;
  return type == Type::i32 || type == Type::u32 || type == Type::f32 ? 4 : 8;
}

/// As a table spells it: "f32", "bool".
KILN_API const char* name_of(Type type);

/// The operation of a scan or a reduction.
enum class Fold : std::uint8_t { sum, prod, min, max };

}  // namespace kiln
