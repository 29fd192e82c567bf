// One random expression, run as its table's row and as a chain without a row. The row's generated
// test has already compared it with the reference.
#pragma once

#include <extra_patterns.hpp>

#include "tests/unit/support.hpp"

namespace kiln::test {

template <class Expression>
void check_random_chain(Device device, const std::string& row, Expression expression) {
  constexpr std::size_t n = 5003;
  const auto eighths = [](std::uint64_t seed) {
    return tabulate<float>(n, [=](std::size_t i) {
      return static_cast<double>(scramble(i + seed * n) % 32) / 8 - 2.125;
    });
  };
  const auto a = on(device, eighths(1));
  const auto b = on(device, eighths(2));
  const auto k =
      on(device, tabulate<std::int64_t>(n, [](std::size_t i) { return scramble(i) % 41 - 20; }));
  const auto chain = expression(a, b, k, 1.5F, std::int64_t{-7});
  CHECK(explain(chain).find("extra::" + row + ",") != std::string::npos);

  // Selecting everything computes the same values, and no row matches it.
  const auto from_row = fused_collect(chain).to_host();
  CHECK(chain.select(k == k).to_host() == from_row);
  const DeviceVec<float> cpu_a(a, Device::cpu());
  const DeviceVec<float> cpu_b(b, Device::cpu());
  const DeviceVec<std::int64_t> cpu_k(k, Device::cpu());
  CHECK(fused_collect(expression(cpu_a, cpu_b, cpu_k, 1.5F, std::int64_t{-7})).to_host() ==
        from_row);
}

}  // namespace kiln::test

#define RANDOM_CHAIN_TEST(row, ...)                                                       \
  namespace kiln::test {                                                                  \
  DEVICE_TEST("the chain and the row " row " agree") {                                    \
    check_random_chain(device, row,                                                       \
                       []([[maybe_unused]] const auto& a, [[maybe_unused]] const auto& b, \
                          [[maybe_unused]] const auto& k, [[maybe_unused]] float s,       \
                          [[maybe_unused]] std::int64_t m) { return __VA_ARGS__; });      \
  }                                                                                       \
  }
