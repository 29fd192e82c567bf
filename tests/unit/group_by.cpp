// Hash tables as targets: in rows, and in insert_or_combine.
#include <extra_patterns.hpp>
#include <map>

#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

using i32 = std::int32_t;
using u32 = std::uint32_t;
using i64 = std::int64_t;
using doctest::Approx;

template <class K, class V>
std::map<K, V> content(const HashMap<K, V>& table) {
  const auto entries = table.entries();
  const std::vector<V> values = entries.values.to_host();
  std::map<K, V> all;
  for (const K key : entries.keys.to_host()) all.emplace(key, values[all.size()]);
  REQUIRE(all.size() == values.size());
  return all;
}

/// The keys include those that mark empty and erased slots.
template <class K, class V>
void check_combines(Device device, std::size_t n, std::size_t groups) {
  const auto keys = tabulate<K>(n, [=](std::size_t i) { return scramble(i) % groups - 2; });
  const auto values = tabulate<V>(n, [](std::size_t i) {
    return (i64(scramble(~i) % 99) - 40) * (std::is_same_v<V, i64> ? 100'000'007 : 1);
  });
  for (const Combine how : {Combine::sum, Combine::min, Combine::max}) {
    CAPTURE(groups);
    CAPTURE(how);
    HashMap<K, V> table(device);
    table.insert({K(0), K(1)}, {V(5), V(6)});
    table.erase({K(1)});
    table.insert_or_combine(keys, values, how);
    std::map<K, V> expected{{0, 5}};
    for (std::size_t i = 0; i < n; ++i) {
      const auto [entry, is_new] = expected.emplace(keys[i], values[i]);
      V& held = entry->second;
      if (!is_new)
        held = how == Combine::sum   ? held + values[i]
               : how == Combine::min ? std::min(held, values[i])
                                     : std::max(held, values[i]);
    }
    CHECK(content(table) == expected);
  }
}

}  // namespace

DEVICE_TEST("insert_or_combine groups a large batch of any types") {
  for (const std::size_t groups : {3, 900, 20'000}) {
    check_combines<u32, float>(device, 60'001, groups);
    check_combines<i64, i64>(device, 60'001, groups);
  }
  check_combines<i32, double>(device, 20'000, 5000);
  check_combines<std::uint64_t, u32>(device, 20'000, 5000);
  check_combines<i32, i32>(device, 20'000, 5000);
}

DEVICE_TEST("a float group-by stays accurate, and its memory follows the groups") {
  constexpr std::size_t n = 20'000'000;
  auto keys = DeviceVec<u32>::uninitialized(n, device);
  for (const HashVariant variant : {HashVariant{}, HashVariant::linear_prime_mod_1}) {
    HashMap<u32, float> table({.variant = variant}, device);
    Queue queue(device);
    keys.fill(9);
    table.insert_or_combine(queue, keys, DeviceVec<float>(n, 1.0F, device).view(), Combine::sum);
    cast<u32>(counting(n) & 3).collect_into(keys);
    table.insert_or_combine(queue, keys, DeviceVec<float>(n, 0.1F, device).view(), Combine::sum);
    const auto sums = content(table);
    CHECK(sums.at(9) == 20'000'000);
    for (u32 key = 0; key < 4; ++key) CHECK(sums.at(key) == Approx(500'000).epsilon(1e-4));
    CHECK(table.capacity() < 100);
    CHECK(queue.scratch_bytes() < n * 8 / 50);
  }
}

DEVICE_TEST("a batch of mostly distinct keys is still combined") {
  constexpr int n = 4'200'000;
  auto keys = DeviceVec<i32>::uninitialized(n, device);
  cast<i32>(counting(n) % (n - 1000)).collect_into(keys);
  HashMap<i32, i32> table(device);
  table.insert_or_combine(keys, DeviceVec<i32>(n, 3, device).view(), Combine::sum);
  CHECK(table.size() == n - 1000);
  CHECK(table.find({0, 999, 1000}, 0).to_host() == std::vector{6, 6, 3});
}

DEVICE_TEST("a row's short form grows its tables, and its queue form keeps to their room") {
  constexpr std::size_t n = 200'000;
  const auto given = tabulate<u32>(n, [](std::size_t i) { return scramble(i) % 30'000; });
  const auto keys = on(device, given);
  const DeviceVec<double> twos(n, 2.0, device);
  std::map<u32, double> expected;
  for (const u32 key : given) expected[key] += 2;

  HashMap<u32, double> sums(device);
  HashMap<i64, i64> counts(device);
  HashMap<i32, double> largest(device);
  Queue queue(device);
  CHECK_ERROR("reserve room", extra::three_aggregates(queue, sums, counts, largest, keys, twos));
  extra::three_aggregates(sums, counts, largest, keys, twos);
  CHECK(content(sums) == expected);
  CHECK(counts.find({i64(given[0]) - 5}, 0).to_host()[0] == expected[given[0]] / 2);
  CHECK(largest.size() == expected.size());
  CHECK(sums.capacity() < 3 * expected.size());

  HashMap<u32, i32> small(device);
  small.reserve(1000);
  const Graph graph = queue.capture([&] { extra::mark_customers(queue, small, keys); });
  graph.replay();
  CHECK_ERROR("found the table full", queue.wait());
  CHECK(small.load_factor() <= 0.85);
  CHECK_ERROR("'D' is updated",
              extra::open_orders(small, small, keys, keys, DeviceVec<i32>(n, device).view(), 0));
}

}  // namespace kiln::test
