// Random numbers in chains: a table's `uniform` and `normal`. Each depends on its seed and its
// counter alone.
#pragma once

#include <kiln/chain_operators.hpp>

namespace kiln {
namespace detail {

template <class T>
Chain<T> unit_fraction(const Chain<std::uint64_t>& bits) {
  static_assert(std::is_floating_point_v<T>, "kiln: a random number is a float or a double");
  constexpr int digits = std::numeric_limits<T>::digits;
  return cast<T>(bits >> (64 - digits)) * (1 / static_cast<T>(std::uint64_t{1} << digits));
}

}  // namespace detail

/// In [0, 1).
template <class T, class Counter>
  requires std::is_integral_v<Counter>
Chain<T> uniform(std::uint64_t seed, const Chain<Counter>& k) {
  return detail::unit_fraction<T>(philox_low(seed, cast<std::uint64_t>(k)));
}

/// With mean 0 and variance 1. A key of its own makes it independent of `uniform`.
template <class T, class Counter>
  requires std::is_integral_v<Counter>
Chain<T> normal(std::uint64_t seed, const Chain<Counter>& k) {
  constexpr auto turn = static_cast<T>(6.283185307179586);
  const std::uint64_t key = seed ^ 0x9E3779B97F4A7C15;
  const Chain<T> angle = detail::unit_fraction<T>(philox_high(key, cast<std::uint64_t>(k)));
  return sqrt(-2 * log(1 - uniform<T>(key, k))) * cos(turn * angle);
}

}  // namespace kiln
