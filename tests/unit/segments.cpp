// Segments by offsets, width and runs, at lengths that the generated tests do not reach.
#include <extra_patterns.hpp>
#include <numeric>

#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

using i32 = std::int32_t;
using i64 = std::int64_t;
using Ints = std::vector<i32>;

/// More tiles than look back in one step.
constexpr std::size_t long_input = 6'000'011;

/// Lengths below `most`, one after another. For 0, each 64 segments have a bound of their own.
std::vector<i64> cuts(std::size_t n, std::size_t most) {
  std::vector<i64> offsets{0};
  while (offsets.back() < i64(n)) {
    const std::size_t bound =
        most > 0 ? most : std::size_t{2} << scramble(~(offsets.size() / 64)) % 16;
    offsets.push_back(i64(std::min(n, offsets.back() + scramble(offsets.size()) % bound)));
  }
  return offsets;
}

}  // namespace

DEVICE_TEST("segments and runs of any length") {
  const std::size_t n = device == Device::cpu() ? long_input / 20 : long_input;
  const auto given = tabulate<i32>(n, [](std::size_t i) { return scramble(i) % 100; });
  const auto values = on(device, given);
  const auto floats = on(device, noise<float>(n));
  for (const std::size_t most :
       {std::size_t{0}, std::size_t{3}, std::size_t{5000}, n / 9, 40 * n}) {
    CAPTURE(most);
    const std::vector<i64> offsets = cuts(n, most);
    Ints sums, keys, scanned, distinct, totals;
    for (std::size_t k = 0; k + 1 < offsets.size(); ++k) {
      i32 sum = 0;
      for (i64 i = offsets[k]; i < offsets[k + 1]; ++i)
        keys.push_back(i32(k) - 1), scanned.push_back(sum += given[i]);
      sums.push_back(sum);
      if (offsets[k] < offsets[k + 1]) distinct.push_back(i32(k) - 1), totals.push_back(sum);
    }
    const auto on_offsets = on(device, offsets);
    const auto on_keys = on(device, keys);
    CHECK(kiln::segmented_sum(values, on_offsets).to_host() == sums);
    CHECK(kiln::unique(on_keys).to_host() == distinct);
    const auto by_key = kiln::sum_by_key(on_keys, values);
    CHECK(by_key.keys.to_host() == distinct);
    CHECK(by_key.totals.to_host() == totals);
    const auto wide = cast<double>(values).collect();
    CHECK(kiln::scan_by_key(on_keys, wide).to_host() ==
          std::vector<double>(scanned.begin(), scanned.end()));
    CHECK(is_reproducible([&] { return kiln::segmented_sum(floats, on_offsets).to_host(); }));
    CHECK(is_reproducible([&] { return kiln::sum_by_key(on_keys, floats).totals.to_host(); }));
    CHECK(is_reproducible([&] { return kiln::scan_by_key(on_keys, floats).to_host(); }));
  }
}

DEVICE_TEST("empty segments give the identity, and elements beside the segments are left out") {
  const auto values = on<i32>(device, {1, 2, 4, 8});
  const auto sums = [&](const Ints& offsets) {
    return kiln::segmented_sum(values, on(device, offsets)).to_host();
  };
  CHECK(sums({0, 0, 0, 4, 4}) == Ints{0, 0, 15, 0});
  CHECK(sums({1, 2, 3}) == Ints{2, 4});
  CHECK(sums({2}).empty());
  CHECK(sums(Ints(70'000, 2)) == Ints(69'999, 0));
  CHECK(kiln::segmented_sum(values.subview(0, 0), on<i64>(device, {0, 0, 0})).to_host() ==
        Ints{0, 0});
  CHECK(kiln::unique(values.subview(0, 0)).empty());
  const auto floats = on<float>(device, {-0.0F, 0, NAN, NAN, 1});
  CHECK(same_bits(kiln::unique(floats).to_host(), {-0.0F, NAN, NAN, 1}));
}

DEVICE_TEST("bad offsets and widths are refused") {
  constexpr i32 n = 200'000;
  const DeviceVec<float> x(n, 1.0F, device);
  const auto sums = [&](const Ints& offsets) {
    return kiln::segmented_sum(x, on(device, offsets)).to_host();
  };
  for (const Ints& offsets : {Ints{0, 90'000, 5, n}, Ints{0, 150'000, 70'000, n}, Ints{0, n + 1},
                              Ints{-1, n}, Ints{n, 0}, Ints{0, INT32_MAX, INT32_MIN, n},
                              tabulate<i32>(5000, [](std::size_t i) { return scramble(i) % n; })})
    CHECK_ERROR("segmented_sum: the offsets fall", sums(offsets));
  CHECK_ERROR("leave out an element", extra::expand(5, on<i32>(device, {0, 4})).rank.to_host());
  CHECK_ERROR("'offsets' is empty", sums({}));
  CHECK_ERROR("a width of 7 does not divide the 200000 elements", kiln::softmax(x, 7));
  CHECK_ERROR("the width is 0", kiln::softmax(x, 0));
  CHECK_ERROR("the width is -2", kiln::softmax(x, -2));
  Queue queue(device);
  DeviceVec<float> out(2, device);
  const auto offsets = on<i32>(device, {0, n});
  CHECK_ERROR("'sums' has 2 elements but needs 1", kiln::segmented_sum(queue, x, offsets, out));
  CHECK(sums({0, n}) == std::vector{float(n)});
}

DEVICE_TEST("a fold that does not commute keeps its order at every width") {
  for (const std::size_t width : {7, 2048, 20'000, 70'001}) {
    const auto x = tabulate<std::uint32_t>(3 * width, [](std::size_t i) { return scramble(i); });
    const auto found = extra::ordered_widths(on(device, x).view(), i64(width));
    const auto hashes = tabulate<std::uint32_t>(3, [&](std::size_t k) {
      const auto part = std::span(x).subspan(k * width, width);
      const std::uint32_t least = *std::ranges::min_element(part);
      return std::accumulate(part.begin(), part.end(), 0U,
                             [&](auto hash, auto value) { return hash * 31 + (value - least); });
    });
    CHECK(found.hash.to_host() == hashes);
    CHECK(found.y.to_host() == tabulate<std::uint32_t>(x.size(), [&](std::size_t i) {
            return x[i] ^ (hashes[i / width] + i % width);
          }));
  }
}

}  // namespace kiln::test
