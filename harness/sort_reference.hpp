// The order that kiln's sort promises, stated with plain comparisons, and keys that test it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <kiln/sort.hpp>
#include <numeric>
#include <vector>

#include "harness/case.hpp"
#include "harness/typed.hpp"

namespace kiln::harness {

/// A key as a type that C++ compares.
template <class K>
auto comparable(K key) {
  if constexpr (std::is_arithmetic_v<K>) return key;
  else return static_cast<float>(key);
}

template <class K>
bool comes_before(K first, K second, Order order) {
  const auto a = comparable(first);
  const auto b = comparable(second);
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(a);
  return order == Order::ascending ? a < b : b < a;
}

template <class K>
bool have_same_bits(const std::vector<K>& a, const std::vector<K>& b) {
  return std::ranges::equal(a, b, {}, detail::bits_of<K>, detail::bits_of<K>);
}

template <class K>
std::vector<std::int64_t> stable_order(const std::vector<K>& keys, Order order) {
  std::vector<std::int64_t> indices(keys.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::stable_sort(indices.begin(), indices.end(),
                   [&](auto a, auto b) { return comes_before(keys[a], keys[b], order); });
  return indices;
}

/// Random bits under `mask`. With a full mask, one key in four is a zero, an infinity, a NaN or an
/// extreme.
template <class K>
std::vector<K> awkward_keys(std::size_t n, std::uint64_t mask) {
  using Plain = decltype(comparable(K()));
  using Limits = std::numeric_limits<Plain>;
  const Plain special[] = {0,
                           Plain(-Plain(0)),
                           Limits::infinity(),
                           Plain(-Limits::infinity()),
                           Limits::quiet_NaN(),
                           Plain(-Limits::quiet_NaN()),
                           Limits::max(),
                           Limits::lowest()};
  std::vector<K> keys(n);
  for (std::size_t i = 0; i < n; ++i) {
    const std::uint64_t choice = scramble(~i);
    keys[i] = ~mask == 0 && choice % 4 == 0 ? K(special[choice >> 61])
                                            : from_bits<K>(scramble(i + n) & mask);
  }
  return keys;
}

/// Calls f with a key of each type that the kernels of this type serve.
template <class F>
void with_each_key_type(std::string_view type, F f) {
  if (type == "f32") f(float{});
  if (type == "f64") f(double{});
  if (type == "u32") f(std::uint32_t{}), f(std::int32_t{});
  if (type == "u64") f(std::uint64_t{}), f(std::int64_t{});
  if (type == "u8") f(std::uint8_t{}), f(std::int8_t{});
  if (type == "u16") f(std::uint16_t{}), f(std::int16_t{});
  if (type == "f16") f(Float16{});
  if (type == "bf16") f(BFloat16{});
}

/// The same for a kernel that serves every type whose ranks have this type: one of each kind.
template <class F>
void with_each_ranked_type(std::string_view type, F f) {
  if (type == "u32") f(std::int32_t{}), f(float{}), f(std::uint8_t{}), f(Float16{});
  else f(std::uint64_t{}), f(double{});
}

/// Masks for `awkward_keys`: all bits; no NaN; and many repeats.
template <class K>
std::array<std::uint64_t, 3> key_masks() {
  return {~std::uint64_t{0}, ~(std::uint64_t{1} << (8 * sizeof(K) - 2)), 0x13};
}

}  // namespace kiln::harness
