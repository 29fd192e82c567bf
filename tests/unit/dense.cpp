// What the generated tests do not reach in map, reduce, scan, select and sort.
#include <omp.h>

#include <cmath>
#include <extra_patterns.hpp>
#include <numeric>

#include "harness/sort_reference.hpp"
#include "kernels/tuning.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test {

using Ints = std::vector<std::int32_t>;
using Longs = std::vector<std::int64_t>;
constexpr float inf = detail::highest<float>;
constexpr std::int32_t least = detail::lowest<std::int32_t>;
constexpr std::int32_t most = detail::highest<std::int32_t>;

DEVICE_TEST("reductions of nothing give their identity, and NaN spreads") {
  const DeviceVec<float> none(0, device);
  CHECK(reduce_sum(none) == 0);
  CHECK(reduce_min(none) == inf);
  CHECK(reduce_max(none) == -inf);
  CHECK(exclusive_scan(none).device() == device);
  CHECK(positive_indices(none).empty());
  for (const std::size_t at : {0, 777, 99'999}) {
    DeviceVec<float> a(100'000, 1.0F, device);
    a.subview(at, 1).fill(NAN);
    CHECK(std::isnan(reduce_min(a)));
    CHECK(std::isnan(reduce_max(a)));
  }
}

DEVICE_TEST("an expression never sees padding") {
  for (const std::size_t n : {1, 3, 5, 1023})
    CHECK(extra::sum_of_logs(DeviceVec<float>(n, 1.0F, device)) == static_cast<float>(n));
}

DEVICE_TEST("integers wrap, and no division traps") {
  CHECK(map_add_scalar(on<std::int32_t>(device, {most}), 1).to_host() == Ints{least});
  CHECK(extra::quotient(on<std::int32_t>(device, {least, 7, -7, 7}),
                        on<std::int32_t>(device, {-1, 0, 2, -2}))
            .to_host() == Ints{least, 0, -4, -4});
  CHECK(extra::to_i32(on<float>(device, {NAN, inf, -inf, 3e9F, -2.9F})).to_host() ==
        Ints{0, most, least, most, -2});
}

DEVICE_TEST("the short forms return typed results") {
  CHECK(normalise(on<std::uint8_t>(device, {10, 30}), 20.0F, 0.5F).to_host() ==
        std::vector<float>{-5, 5});
  CHECK(normalise(on<std::uint8_t>(device, {10}), 2.0, 0.5).to_host() == std::vector<double>{4});
  auto b = on<double>(device, {1, 1});
  const auto [twice, mean, spread, count] = extra::moments(on<double>(device, {1, 3}), b, 10);
  CHECK(twice.to_host() == std::vector<double>{2, 6});
  CHECK(b.to_host() == std::vector<double>{21, 61});
  CHECK((mean == 2 && spread == 40 && count == 2));
  const auto kept = extra::small_items(on<float>(device, {9, 1, 8, -1}),
                                       on<std::uint8_t>(device, {4, 5, 6, 7}), 1);
  CHECK(kept.position.to_host() == Longs{1, 3});
  CHECK(kept.label.to_host() == std::vector<std::uint8_t>{5, 7});
}

DEVICE_TEST("a gather out of range reads nothing, and the next wait throws") {
  Queue queue(device);
  const auto x = on<float>(device, {5, 6});
  DeviceVec<float> out(4, device);
  gather(queue, x, on<std::int64_t>(device, {1, 2, -1, 0}), out);
  CHECK_ERROR("out of range", queue.wait());
  CHECK_NOTHROW(queue.wait());
  CHECK(out.to_host() == std::vector<float>{6, 0, 0, 5});
  CHECK_ERROR("out of range", gather(x, on<std::int64_t>(device, {2})).to_host());
  CHECK(extra::previous(x).to_host() == std::vector<float>{5, 5});
}

DEVICE_TEST("scan, select and sort agree with the standard library") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const std::size_t n = scramble(seed) % (std::size_t{1} << (8 + seed));
    CAPTURE(n);
    const Ints values = tabulate<std::int32_t>(
        n, [&](std::size_t i) { return static_cast<int>(scramble(i + seed) % 2001) - 1000; });
    const auto a = on(device, values);
    Ints expected(n);
    std::exclusive_scan(values.begin(), values.end(), expected.begin(), 42);
    CHECK(exclusive_scan(a, 42).to_host() == expected);
    std::inclusive_scan(values.begin(), values.end(), expected.begin(),
                        [](int x, int y) { return std::max(x, y); });
    CHECK(extra::running_max(a).to_host() == expected);
    for (const int threshold : {-2000, 900, 2000}) {
      Ints kept;
      std::copy_if(values.begin(), values.end(), std::back_inserter(kept),
                   [&](int v) { return v > threshold; });
      CHECK(select_greater(a, threshold).to_host() == kept);
    }
    const auto order = argsort(a, Order::descending);
    CHECK(order.to_host() == harness::stable_order(values, Order::descending));
    expected = values;
    std::sort(expected.rbegin(), expected.rend());
    CHECK(gather(a, order).to_host() == expected);
  }
}

DEVICE_TEST("sort keeps both zeros in their order, and NaNs last in theirs") {
  const auto keys = on<float>(device, {-NAN, 0.0F, -inf, -0.0F, NAN, 1, 0.0F});
  CHECK(argsort(keys).to_host() == Longs{2, 1, 3, 6, 5, 0, 4});
  CHECK(argsort(keys, Order::descending).to_host() == Longs{5, 1, 3, 6, 2, 0, 4});
  DeviceVec<std::int32_t> a(6, device);
  CHECK_ERROR("6 keys but 5 values", sort_by_key(a, a.subview(1)));
  CHECK_ERROR("overlap", sort_by_key(a.subview(0, 4), a.subview(2, 4)));
}

DEVICE_TEST("floats give the same bits on every run, at any offset and thread count") {
  const std::size_t n = device == Device::cpu() ? 300'001 : 20'000'001;
  const auto a = on(device, noise<float>(n));
  DeviceVec<float> shifted(n + 1, device);
  shifted.subview(1).copy_from(a);
  const float total = dot(a, a);
  const auto sums = inclusive_scan(a).to_host();
  for (const int threads : {1, 2, 3, 7}) {
    set_cpu_threads(threads);
    CHECK(dot(shifted.subview(1), a) == total);
    CHECK(same_bits(inclusive_scan(shifted.subview(1)).to_host(), sums));
  }
  set_cpu_threads(0);
}

TEST_CASE("outputs that bypass the cache are whole, at an odd offset too") {
  constexpr std::size_t n = skeleton::tuning::cpu_streaming_bytes / sizeof(std::int64_t) + 1001;
  Queue queue(Device::cpu());
  DeviceVec<std::int64_t> ones(n, 1, Device::cpu());
  DeviceVec<std::int64_t> memory(n + 2, -7, Device::cpu());
  const View<std::int64_t> out = memory.subview(1, n);
  const auto check = [&](const Chain<std::int64_t>& expected) {
    CHECK(cast<std::int64_t>(out != expected).sum() == 0);
    CHECK((memory.data()[0] == -7 && memory.data()[n + 1] == -7));
  };
  exclusive_scan(queue, ones, out);
  check(counting(n));
  (counting(n) * 3).collect_into(out);
  check(counting(n) * 3);
  gather(queue, DeviceVec<std::int64_t>(2, 5, Device::cpu()), ones, out);
  check(constant<std::int64_t>(5));
}

TEST_CASE("kernels work inside a parallel region, where they get one thread") {
  const Ints values =
      tabulate<std::int32_t>(200'000, [](std::size_t i) { return (i * 7919) % 200'000; });
  int wrong = 0;
  set_cpu_threads(5);
#pragma omp parallel num_threads(2) reduction(+ : wrong)
  {
    auto a = on(Device::cpu(), values);
    sort(a);
    wrong +=
        a.data()[1234] == 1234 && exclusive_scan(a).data()[100] == 4950 && reduce_max(a) == 199'999
            ? 0
            : 1;
  }
  set_cpu_threads(0);
  CHECK(wrong == 0);
}

DEVICE_TEST("many searches agree with the standard library, however the keys are spread") {
  const auto check = [&]<class T>(std::vector<T> keys) {
    std::vector<T> wanted{detail::lowest<T>, detail::highest<T>};
    for (const T key : keys) wanted.insert(wanted.end(), {key, T(key - 1), T(key + 1)});
    std::ranges::sort(keys);
    Longs places;
    for (const T key : wanted) places.push_back(std::ranges::lower_bound(keys, key) - keys.begin());
    CHECK(searchsorted(on(device, keys), on(device, wanted)).to_host() == places);
  };
  check(tabulate<std::int64_t>(500, [](auto i) { return (std::int64_t{1} << 62) + 3 * i; }));
  check(tabulate<std::uint64_t>(500, [](auto i) { return scramble(i) >> i % 64; }));
  check(tabulate<std::int32_t>(500, [](auto i) { return i % 100 == 0 ? -9000 : int(i % 7); }));
  check(tabulate<float>(500, [](auto i) { return i == 3 ? inf : float(i); }));
  check(
      tabulate<double>(500, [](auto i) { return std::ldexp(i % 2 == 0 ? 1 : -1, int(i) - 250); }));
  check(std::vector<double>(500, 2.5));
}

}  // namespace kiln::test
