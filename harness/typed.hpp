// From a run-time Type to a C++ type.
#pragma once

#include <cstring>
#include <kiln/types.hpp>

namespace kiln::harness {

using detail::with_type;

template <class T>
T from_bits(std::uint64_t bits) {
  T value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace kiln::harness
