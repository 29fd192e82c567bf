// The order that kiln's sort promises, stated with plain comparisons, and keys that test it.
#pragma once

#include <algorithm>
#include <cmath>
#include <kiln/sort.hpp>
#include <numeric>
#include <vector>

#include "harness/case.hpp"
#include "harness/typed.hpp"

namespace kiln::harness {

template <class K>
bool comes_before(K a, K b, Order order) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(a);
  return order == Order::ascending ? a < b : b < a;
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
  using Limits = std::numeric_limits<K>;
  const K special[] = {K(0),
                       K(-K(0)),
                       Limits::infinity(),
                       K(-Limits::infinity()),
                       Limits::quiet_NaN(),
                       K(-Limits::quiet_NaN()),
                       Limits::max(),
                       Limits::lowest()};
  std::vector<K> keys(n);
  for (std::size_t i = 0; i < n; ++i) {
    const std::uint64_t choice = scramble(~i);
    keys[i] = ~mask == 0 && choice % 4 == 0 ? special[choice >> 61]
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
}

}  // namespace kiln::harness
