// What a short-form call returns, before it gets its types back. Nothing here is public.
#pragma once

#include <kiln/device_vec.hpp>

namespace kiln::detail {

struct Results {
  static constexpr int capacity = 32;
  std::vector<Buffer> vectors;     ///< By the result's position; empty if all results are scalars.
  std::uint64_t values[capacity];  ///< The bits of a scalar, or the length of a vector.

  template <class T>
  T take(std::size_t position) {
    if constexpr (Element<T>) {
      T value;
      __builtin_memcpy(&value, &values[position], sizeof value);
      return value;
    } else {
      return Adopt::vector<typename T::value_type>(std::move(vectors[position]), values[position]);
    }
  }
};

}  // namespace kiln::detail
