// An expression means the same as a row and as a chain, at any position, on any back end.
#include <cmath>
#include <extra_patterns.hpp>

#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Bools = std::vector<bool>;

template <class T>
std::vector<T> values_of(const Chain<T>& chain) {
  return chain.collect().to_host();
}

}  // namespace

DEVICE_TEST("a number outside its neighbour's type counts with its true value, or is refused") {
  const auto pixels = on<std::uint8_t>(device, {10, 100, 250});
  const auto counts = on<std::uint64_t>(device, {0, 5});
  CHECK(values_of(pixels < 256) == Bools(3, true));
  CHECK(values_of(pixels > 300) == Bools(3, false));
  CHECK(values_of(266 == pixels) == Bools(3, false));
  CHECK(values_of(pixels != -246) == Bools(3, true));
  CHECK(values_of(300 >= pixels) == Bools(3, true));
  CHECK(values_of(counts > -1) == Bools(2, true));
  CHECK(values_of(-1 >= counts) == Bools(2, false));
  CHECK(values_of(minimum(pixels, 300)) == Bytes{10, 100, 250});
  CHECK(values_of(maximum(-1, pixels)) == Bytes{10, 100, 250});
  CHECK(values_of(pixels + 300) == Bytes{54, 144, 38});
  CHECK(values_of(pixels & -2) == Bytes{10, 100, 250});
  CHECK_ERROR("maximum is given a number above the range of u8", maximum(pixels, 300));
  CHECK_ERROR("remainder is given a number above", pixels % 256);
  CHECK_ERROR("floor_divide is given a number below", floor_divide(counts, -1));
  CHECK_ERROR("where is given a number above", where(pixels > 50, pixels, 300));
  CHECK_ERROR("'init' is above the range of u8", pixels.iter().inclusive_scan(Fold::min, 300));
  CHECK(pixels.iter().inclusive_scan(Fold::sum, 256).to_host() == Bytes{10, 110, 104});

  const auto k = on<std::int32_t>(device, {1, 2, 3});
  CHECK_ERROR("'threshold' is above the range of i32", select_greater(k, 3'000'000'000LL));
  CHECK_ERROR("'threshold' is below", select_greater(k, -3'000'000'000LL));
  CHECK(select_greater(k, 2LL).size() == 1);
  CHECK(map_add_scalar(k, 0xffffffffU).to_host() == std::vector{0, 1, 2});
}

DEVICE_TEST("each operation rounds once, unless it is fma") {
  const auto host = noise<float>(1001);
  const auto m = on(device, host);
  const auto q =
      on(device, tabulate<float>(1001, [&](std::size_t i) { return host[i] * host[i]; }));
  CHECK(extra::spread(q, m).to_host() == std::vector(1001, 0.0F));
  CHECK(values_of(sqrt(m * m - q)) == std::vector(1001, 0.0F));
  const auto errors = tabulate<float>(1001, [&](std::size_t i) {
    return static_cast<double>(host[i]) * host[i] - static_cast<float>(host[i] * host[i]);
  });
  CHECK(values_of(fma(m, m, -q)) == errors);
  CHECK(errors != std::vector(1001, 0.0F));
}

DEVICE_TEST("an element's value does not depend on its position") {
  for (const std::size_t n : {11, 203}) {
    for (const auto& [base, root] : {std::pair(-INFINITY, INFINITY), std::pair(-0.0F, 0.0F)}) {
      const DeviceVec<float> a(n, base, device);
      CHECK(same_bits(extra::half_power(a).to_host(), std::vector(n, root)));
      CHECK(same_bits(values_of(power(a, 0.5F)), std::vector(n, root)));
    }
  }
}

DEVICE_TEST("zeros and overflows have NumPy's signs") {
  const auto a = on<double>(device, {2, -2, 0});
  CHECK(same_bits(values_of(a % -1), {-0.0, -0.0, -0.0}));
  CHECK(same_bits(values_of(a % 1), {0.0, 0.0, 0.0}));
  CHECK(same_bits(values_of(floor_divide(a, -5)), {-1.0, 0.0, -0.0}));
  CHECK(extra::overflow(a).to_host() == std::vector<double>{-INFINITY, -INFINITY, 0});
}

DEVICE_TEST("a statement's gather is always evaluated, and a chain's only where it is used") {
  const auto u = on<double>(device, {5, 6});
  const auto k = on<std::int32_t>(device, {1, -1});
  const auto known = on<bool>(device, {true, false});
  const auto other = on<double>(device, {8, 9});
  Queue queue(device);
  DeviceVec<double> y(2, device);
  extra::named_and_guarded(queue, u, k, known, other, y);
  CHECK_ERROR("out of range", queue.wait());
  // This chain has that row's tree.
  where(known, take(u, k), other).collect_into(queue, y);
  queue.wait();
  CHECK(y.to_host() == std::vector<double>{6, 9});
}

DEVICE_TEST("a chain that reuses a gather many times compiles in linear time") {
  const auto v = on<double>(device, {4, 81});
  const auto k = on<std::int32_t>(device, {1, -1, 0});
  const Chain<double> y = take(v, k);
  Chain<double> root = y;
  for (int step = 0; step < 30; ++step) root = (root + y / root) * 0.5;
  CHECK(root.select(k >= 0).to_host() == std::vector<double>{9, 2});
  CHECK(where(k >= 0, root, 0.0).sum() == 11);
  CHECK_ERROR("out of range", root.sum());
}

DEVICE_TEST("a chain may be as large as the manual says") {
  const auto a = on<std::int32_t>(device, {1, 2});
  const auto b = on<std::int32_t>(device, {10, 20});
  Chain<std::int32_t> chain = a.iter();
  for (int k = 0; k < 128; ++k) chain = chain + ((a - b) - (b - a));
  CHECK(values_of(chain) == std::vector{1 - 128 * 18, 2 - 128 * 36});
  CHECK_ERROR("at most 512 operations", (chain + a).collect());

  const auto all = on(device, tabulate<std::int32_t>(130, [](std::size_t i) { return i; }));
  Chain<std::int32_t> sum = all.subview(0, 2).iter();
  for (int k = 1; k < 128; ++k) sum = sum + all.subview(k, 2);
  CHECK(sum.inclusive_scan(Fold::sum, 1).to_host() == std::vector{8129, 16385});
  CHECK_ERROR("at most 128 operands", (sum + all.subview(128, 2)).collect());
}

DEVICE_TEST("a table may use names that generated code has too") {
  const auto k = on<std::int32_t>(device, {2});
  CHECK(extra::awkward_names(k, k, k, 1, 5).to_host() == std::vector{1});
  const auto x = on<float>(device, {-1, 3});
  CHECK(extra::same_name(x).x.to_host() == std::vector{3.0F});
}

}  // namespace kiln::test
