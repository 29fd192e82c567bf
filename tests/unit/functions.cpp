// Random numbers, 16-bit floats, searches and the arguments of top_k.
#include <cmath>
#include <extra_patterns.hpp>

#include "kernels/philox.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

/// Every value, and the numbers at and beside each midpoint between two.
template <class H>
void check_conversions(Device device) {
  std::vector<H> all(1 << 16);
  std::vector<double> between;
  for (std::size_t bits = 0; bits < all.size(); ++bits) all[bits].bits = std::uint16_t(bits);
  for (std::size_t bits = 1; bits < all.size(); ++bits) {
    const double middle = (double(all[bits - 1]) + double(all[bits])) / 2;
    between.insert(between.end(),
                   {double(all[bits]), middle, middle * (1 + 1e-12), middle * (1 - 1e-12)});
  }
  between.insert(between.end(), {65519.99, 65520, 1e300, -1e-300});
  const auto halves = on(device, all);
  const auto numbers = on(device, between);
  const auto agree = [](double a, double b) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  };
  CHECK(std::ranges::equal(cast<float>(halves).collect().to_host(), all,
                           [&](float wide, H half) { return agree(wide, double(half)); }));
  CHECK(std::ranges::equal(
      cast<H>(numbers).collect().to_host(), between,
      [&](H half, double number) { return agree(double(half), double(H(number))); }));
}

}  // namespace

TEST_CASE("Philox4x32-10 gives its published test vectors") {
  const auto is = [](skeleton::PhiloxBlock block, std::uint64_t low, std::uint64_t high) {
    return block.low == low && block.high == high;
  };
  CHECK(is(skeleton::philox(0, {0, 0}), 0xe169c58d'6627e8d5, 0x9b00dbd8'bc57ac4c));
  CHECK(is(skeleton::philox(~0UL, {~0UL, ~0UL}), 0x41c83b0e'408f276d, 0x6d5451fd'a20bc7c6));
  CHECK(is(skeleton::philox(0x299f31d0'a4093822, {0x85a308d3'243f6a88, 0x03707344'13198a2e}),
           0x94fdcceb'd16cfe09, 0x24126ea1'5001e420));
}

DEVICE_TEST("random numbers depend on seed and counter alone, in rows and in chains") {
  constexpr std::size_t n = 200'000;
  Queue queue(device);
  DeviceVec<double> flat(n, device), bell(n, device), chained(n - 5, device);
  extra::draw(queue, n, std::uint64_t{0}, flat, bell);
  CHECK(flat.to_host()[0] == double(0xe169c58d'6627e8d5 >> 11) * 0x1p-53);
  kiln::uniform<double>(0, counting(n - 5) + 5).collect_into(chained);
  CHECK(chained.to_host() == flat.subview(5).to_host());
  kiln::normal<double>(0, counting(n - 5) + 5).collect_into(chained);
  CHECK(chained.to_host() == bell.subview(5).to_host());

  CHECK(reduce_min(flat) >= 0);
  CHECK(reduce_max(flat) < 1);
  CHECK(std::abs(kiln::mean_var(flat).variance - 1.0 / 12) < 1e-3);
  CHECK(std::abs(kiln::mean_var(bell).mean) < 0.01);
  CHECK(std::abs(kiln::mean_var(bell).variance - 1) < 0.015);
  const double covariance = ((flat - 0.5) * (bell * bell - 1)).mean();
  CHECK(std::abs(covariance) / std::sqrt(2.0 / 12) < 0.01);
}

DEVICE_TEST("16-bit floats round to the nearest, once") {
  CHECK(Float16(1).bits == 0x3c00);
  CHECK(Float16(-65504).bits == 0xfbff);
  CHECK(Float16(65520).bits == 0x7c00);
  CHECK(Float16(0x1p-24).bits == 1);
  CHECK(BFloat16(3.14159).bits == 0x4049);
  check_conversions<Float16>(device);
  check_conversions<BFloat16>(device);
  CHECK(DeviceVec<Float16>(3, Float16(2), device).to_host()[2].bits == 0x4000);
}

DEVICE_TEST("searchsorted agrees with lower_bound, with NaNs last") {
  for (const std::size_t size : {0, 1, 2, 1000, 8191, 8192, 8193, 300'000}) {
    CAPTURE(size);
    auto sorted = tabulate<float>(size, [](std::size_t i) { return i / 3; });
    const std::size_t numbers = size - size / 10;
    std::fill(sorted.begin() + std::ptrdiff_t(numbers), sorted.end(), NAN);
    auto wanted = tabulate<float>(
        20'001, [&](std::size_t i) { return double(scramble(i) % (size + 4)) / 2 - 1; });
    wanted[7] = NAN;
    const auto expected = tabulate<std::int64_t>(wanted.size(), [&](std::size_t i) {
      return i == 7 ? numbers
                    : std::lower_bound(sorted.data(), sorted.data() + numbers, wanted[i]) -
                          sorted.data();
    });
    CHECK(kiln::searchsorted(on(device, sorted).view(), on(device, wanted).view()).to_host() ==
          expected);
  }
}

DEVICE_TEST("a chain can search, and view its bits") {
  const auto sorted = on<float>(device, {1, 2, 2, 5});
  const auto x = on<float>(device, {2, 0, 9});
  const auto equals =
      searchsorted(sorted, x.iter(), SearchSide::right) - kiln::searchsorted(sorted, x.iter());
  CHECK(equals.collect().to_host() == std::vector<std::int64_t>{2, 0, 0});
  CHECK(explain(searchsorted(sorted, x.iter())).starts_with("table: the kernel searchsorted_f32"));
  CHECK(fused_collect(searchsorted(sorted, x.iter())).to_host() ==
        std::vector<std::int64_t>{1, 0, 4});
  CHECK(((-x).view<std::uint32_t>() >> 23).collect().to_host() ==
        std::vector<std::uint32_t>{384, 256, 386});
}

DEVICE_TEST("top_k runs from a graph in little scratch, and checks its arguments") {
  constexpr std::size_t n = 8'000'000;
  auto x = DeviceVec<std::int32_t>::uninitialized(n, device);
  DeviceVec<std::int32_t> values(3, device);
  DeviceVec<std::int64_t> indices(3, device);
  Queue queue(device);
  const Graph graph = queue.capture([&] { kiln::top_k(queue, x, values, indices); });
  for (const int period : {3'000'000, 2}) {
    cast<std::int32_t>(counting(n) % period).collect_into(x);
    graph.replay();
    CHECK(indices.to_host() == (period == 2
                                    ? std::vector<std::int64_t>{1, 3, 5}
                                    : std::vector<std::int64_t>{2'999'999, 5'999'999, 2'999'998}));
  }
  CHECK(queue.scratch_bytes() < n * 4 / 100);
  CHECK(kiln::top_k(values, 4).values.to_host() == values.to_host());
  CHECK_ERROR("k is 3 but there are only 2 keys", top_k(queue, x.subview(0, 2), values, indices));
  CHECK_ERROR("overlap the keys", kiln::top_k(queue, x, x.subview(0, 3), indices));
  CHECK_ERROR("3 values but 2 indices", kiln::top_k(queue, x, values, indices.subview(1)));
}

}  // namespace kiln::test
