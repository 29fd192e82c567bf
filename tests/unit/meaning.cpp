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

DEVICE_TEST("any byte but 0 is true") {
  constexpr std::size_t n = 5000;
  auto bytes =
      on(device, tabulate<std::uint8_t>(n, [](auto i) { return i % 2 * (254 + i / 2 % 2); }));
  const View<const bool> mask(reinterpret_cast<bool*>(bytes.data()), n, device);
  const auto odd = tabulate<std::int64_t>(n / 2, [](auto i) { return 2 * i + 1; });
  CHECK(counting(n).select(mask.iter()).to_host() == odd);
  CHECK(cast<int>(mask).sum() == n / 2);
  CHECK(mask.iter().view<std::uint8_t>().max() == 1);
  CHECK(cast<int>(mask == mask.at(1)).sum() == n / 2);
  CHECK(cast<int>(~take(mask, counting(n))).sum() == n / 2);
  CHECK(detail::bits_of(mask.at(1).to_host()) == 1);

  DeviceVec<bool> seen(n, device), marks(1, device);
  const DeviceVec<std::uint8_t> zeros(n, device);
  CHECK(extra::bools_everywhere(mask, mask.subview(1), zeros, seen, marks, mask.at(1)) == 2 * n);

  Queue queue(device);
  DeviceVec<int> rounds(1, device);
  queue.capture([&] { map_add_scalar(queue, rounds, 1, rounds); }).replay_while(mask.at(1), 3);
  CHECK(rounds.to_host()[0] == 3);
}

DEVICE_TEST("a long shift moves all bits out") {
  const auto a = on<std::int64_t>(device, {5, -5, 5, -5, 5});
  const auto count = on<std::int64_t>(device, {64, 64, -1, 1000, 2});
  CHECK(values_of(a >> count) == std::vector<std::int64_t>{0, -1, 0, -1, 1});
  CHECK(values_of(a << count) == std::vector<std::int64_t>{0, 0, 0, 0, 20});
  const auto bytes = on<std::uint8_t>(device, {255});
  CHECK(values_of(bytes >> 8) == Bytes{0});
  CHECK(values_of(bytes << 32) == Bytes{0});
}

DEVICE_TEST("sums and products of narrow integers have 64 bits") {
  const DeviceVec<std::uint8_t> ones(1000, 1, device);
  const DeviceVec<std::int16_t> negatives(3, -1000, device);
  CHECK(ones.iter().sum() == 1000);
  CHECK(extra::sum_of_bytes(ones) == 1000);
  CHECK(ones.iter().inclusive_scan().to_host().back() == 1000);
  CHECK(ones.iter().exclusive_scan().to_host().back() == 999);
  CHECK(negatives.iter().prod() == -1'000'000'000);
  CHECK(ones.iter().reduce(Fold::max) == 1);
  CHECK_ERROR("gives 64 bits", ones.iter().reduce(Fold::sum));
}

DEVICE_TEST("var is accurate far from zero") {
  constexpr std::size_t n = 70'000;
  const auto times = on(device, tabulate<double>(n, [](auto i) { return 1.7e12 + double(i % 7); }));
  CHECK(std::abs(mean_var(times).variance - 4) < 1e-11);
  CHECK(std::abs(times.iter().fold<Fold::var>().inclusive_scan().to_host().back() - 4) < 1e-11);
}

DEVICE_TEST("f32 scatters keep subnormal numbers") {
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  for (const std::size_t n : {10, 100'000}) {
    const DeviceVec<std::int32_t> keys(n, 7, device);
    const auto values = on(device, tabulate<float>(n, [](auto i) { return i % 2 * tiny; }));
    for (const std::size_t bins : {8, 1 << 20}) {
      DeviceVec<float> sums(bins, device);
      const auto last = (keys + int(bins - 8)).collect();
      scatter_add(last, values, sums);
      CHECK(sums.at(bins - 1).to_host() == float(n) / 2 * tiny);
    }
    HashMap<std::int32_t, float> table(device);
    table.insert_or_combine(keys, values, Combine::sum);
    CHECK(table.find({7}, 0).to_host()[0] == float(n) / 2 * tiny);
  }
}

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
  CHECK(pixels.iter().inclusive_scan(Fold::bit_or, 257).to_host() == Bytes{11, 111, 255});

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
