#pragma once

#include <kiln/kiln_patterns.hpp>

namespace kiln {

/// How often each of 0 to `bins` - 1 occurs. The row of this name adds to counts that it is given.
template <class Indices, class T = typename Indices::value_type>
  requires(std::is_integral_v<T> && !detail::Same<T, bool>)
[[nodiscard]] DeviceVec<std::int64_t> bincount(const Indices& indices, std::size_t bins) {
  DeviceVec<std::int64_t> counts(bins, indices.device());
  bincount(View<const T>(indices), counts.view());
  return counts;
}

}  // namespace kiln
