// Scatters to vectors, beyond the few bins of the generated tests; and lengths from the device.
#include <extra_patterns.hpp>

#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

using i32 = std::int32_t;
using i64 = std::int64_t;
using Longs = std::vector<i64>;

}  // namespace

DEVICE_TEST("bins on the chip, off it, and partly on it, in any order of indices") {
  constexpr std::size_t n = 1'200'003;
  const auto steps = tabulate<float>(n, [](std::size_t i) { return int(scramble(~i) % 5) - 2; });
  const auto values = on(device, steps);
  Queue queue(device);
  for (const std::size_t bins : {1, 5, 700, 6000, 70'000, 3'000'000}) {
    for (const bool is_sorted : {false, true}) {
      CAPTURE(bins);
      const auto given = tabulate<i32>(
          n, [&](std::size_t i) { return is_sorted ? i * bins / n : scramble(i) % bins; });
      Longs counts(bins);
      std::vector<float> sums(bins, 0.5F);
      for (std::size_t i = 0; i < n; ++i) ++counts[given[i]], sums[given[i]] += 2 * steps[i];

      const auto indices = on(device, given);
      CHECK(kiln::bincount(indices, bins).to_host() == counts);
      DeviceVec<float> found(bins, 0.5F, device);
      const Graph graph = queue.capture([&] { kiln::scatter_add(queue, indices, values, found); });
      graph.replay(), graph.replay();
      CHECK(found.to_host() == sums);
    }
  }
}

DEVICE_TEST("a float bin does not stall at 2^24") {
  constexpr std::size_t n = 36'000'000;
  const DeviceVec<float> ones(n, 1.0F, device);
  for (const int bins : {2, 1 << 21}) {
    auto indices = DeviceVec<i32>::uninitialized(n, device);
    cast<i32>(counting(n) % 2 + (bins - 2)).collect_into(indices);
    DeviceVec<float> sums(bins, device);
    kiln::scatter_add(indices, ones, sums);
    for (const float sum : sums.subview(bins - 2).to_host())
      CHECK(sum == doctest::Approx(n / 2.0).epsilon(1e-6));
  }
}

DEVICE_TEST("frequent float bins stay accurate among more bins than elements") {
  constexpr std::size_t n = 600'000;
  constexpr std::size_t bins = 1'000'003;
  const auto indices =
      tabulate<i32>(n, [](std::size_t i) { return i % 3 == 0 ? i : bins - i % 3; });
  DeviceVec<float> sums(bins, device);
  kiln::scatter_add(on(device, indices), DeviceVec<float>(n, 0.1F, device), sums);
  std::vector<float> found = sums.to_host();
  for (const float sum : std::span(found).last(2))
    CHECK(sum == doctest::Approx(20'000).epsilon(1e-4));
  found.resize(bins - 2);
  CHECK(found ==
        tabulate<float>(bins - 2, [](std::size_t k) { return k < n && k % 3 == 0 ? 0.1F : 0; }));
}

DEVICE_TEST("a scatter out of range writes nothing, and the next wait throws") {
  DeviceVec<i64> memory(5, device);
  Queue queue(device);
  kiln::bincount(queue, on<i64>(device, {2, -1, 3, 0, i64{1} << 32, 2}).view(),
                 memory.subview(1, 3));
  CHECK_ERROR("bincount: a scatter met an index out of range", queue.wait());
  CHECK(memory.to_host() == Longs{0, 1, 0, 2, 0});
  CHECK_ERROR("out of range",
              kiln::bincount(on<i32>(device, {0}), 0).to_host().size() + memory.to_host().size());
  CHECK(kiln::bincount(DeviceVec<i32>(0, device), 2).to_host() == Longs{0, 0});
  CHECK_ERROR("'counts' overlaps 'indices'", kiln::bincount(queue, memory, memory));
}

DEVICE_TEST("a count on the device is the length of later calls, also in a graph") {
  constexpr std::size_t n = 300'001;
  const auto given = tabulate<i32>(n, [](std::size_t i) { return i * 100 / n; });
  const auto x = on(device, given);
  DeviceVec<i32> kept(n, -1, device);
  DeviceVec<i32> out(n, device);
  DeviceVec<i32> distinct(n, device);
  DeviceVec<i64> counts(100, device);
  DeviceVec<i64> places(n, device);
  DeviceScalar<i32> threshold(device);
  DeviceScalar<i32> total(device);
  DeviceScalar<i64> count(device);
  DeviceScalar<i64> runs(device);
  Queue queue(device);
  const Graph graph = queue.capture([&] {
    out.fill(queue, 7), counts.fill(queue, 0), places.fill(queue, -1), kept.fill(queue, -1);
    select_greater(queue, x, threshold, kept, count);
    queue.with_length(count, [&] {
      reduce_sum(queue, kept, total);
      kiln::bincount(queue, kept, counts);
      kiln::unique(queue, kept, distinct, runs);
      kiln::searchsorted(queue, x, kept, places);
      (kept * kept).collect_into(queue, out);
      inclusive_scan(queue, out, out);
      select_greater(queue, kept, 89, kept, count);
    });
  });
  for (const int least : {99, -1, 80}) {
    CAPTURE(least);
    threshold.fill(least);
    graph.replay();
    std::vector<i32> squares(n, 7);
    Longs bins(100);
    Longs firsts(n, -1);
    i32 sum = 0;
    i32 square_sum = 0;
    std::size_t length = 0;
    for (const i32 value : given) {
      if (value <= least) continue;
      firsts[length] = std::lower_bound(given.begin(), given.end(), value) - given.begin();
      sum += value, ++bins[value], squares[length++] = square_sum += value * value;
    }
    CHECK(total.to_host() == sum);
    CHECK(counts.to_host() == bins);
    CHECK(runs.to_host() == 99 - least);
    CHECK(places.to_host() == firsts);
    CHECK(out.to_host() == squares);
    CHECK(count.to_host() == (least == 99 ? 0 : 30'000));
  }
  CHECK_ERROR("fill cannot take its length", queue.with_length(count, [&] { out.fill(queue, 0); }));
  reduce_max(queue, x, total);
  CHECK(total.to_host() == 99);
}

}  // namespace kiln::test
