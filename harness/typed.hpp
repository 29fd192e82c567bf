// From a run-time Type to a C++ type.
#pragma once

#include <cstring>
#include <kiln/types.hpp>

namespace kiln::harness {

template <class F>
decltype(auto) with_type(Type type, F&& f) {
  switch (type) {
    case Type::boolean: return f(bool{});
    case Type::u8: return f(std::uint8_t{});
    case Type::i32: return f(std::int32_t{});
    case Type::u32: return f(std::uint32_t{});
    case Type::i64: return f(std::int64_t{});
    case Type::u64: return f(std::uint64_t{});
    case Type::f32: return f(float{});
    default: return f(double{});
  }
}

template <class T>
T from_bits(std::uint64_t bits) {
  T value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace kiln::harness
