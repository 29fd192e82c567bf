// A batch with equal keys, beside a standard map that takes its pairs one by one.
#include <unordered_map>

#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

enum class Way : std::uint8_t { assign, keep, try_insert, assign_in_graph };

template <class K, class V>
void insert(HashMap<K, V>& table, const DeviceVec<K>& keys, const DeviceVec<V>& values, Way way) {
  if (way == Way::assign) return table.insert_or_assign(keys, values);
  if (way == Way::keep) return table.insert(keys, values);
  Queue queue(table.device());
  DeviceScalar<std::int64_t> rejected(table.device());
  table.reserve(table.size() + keys.size());
  if (way == Way::try_insert) table.try_insert(queue, keys, values, rejected);
  else queue.capture([&] { table.insert_or_assign(queue, keys, values); }).replay();
  queue.wait();
}

/// Two batches, so that the second also meets keys that were there before it.
template <class K, class V, class Key>
void check_order(Device device, std::size_t n, Way way, Key key) {
  CAPTURE(n);
  CAPTURE(int(way));
  const bool assigns = way == Way::assign || way == Way::assign_in_graph;
  HashMap<K, V> table(device);
  std::unordered_map<K, V> expected;
  for (const std::size_t first : {std::size_t{0}, n / 2}) {
    const auto keys = tabulate<K>(n, [&](std::size_t i) { return key(first + i); });
    const auto values = tabulate<V>(n, [&](std::size_t i) { return 3 * first + i; });
    for (std::size_t i = 0; i < n; ++i) {
      if (assigns) expected[keys[i]] = values[i];
      else expected.emplace(keys[i], values[i]);
    }
    insert(table, on(device, keys), on(device, values), way);
    const bool are_right =
        table.find(keys, 0).to_host() == tabulate<V>(n, [&](auto i) { return expected[keys[i]]; });
    CHECK((are_right && table.size() == expected.size()));
  }
}

/// The keys that serve as markers are among them.
template <class K, class V>
void check_orders(Device device, std::size_t n, std::initializer_list<Way> ways) {
  for (const Way way : ways) {
    check_order<K, V>(device, n, way, [](auto i) { return scramble(i) % 3 - 2; });
    check_order<K, V>(device, n, way, [=](auto i) { return scramble(i) % n - 2; });
    check_order<K, V>(device, n, way, [=](auto i) { return i % (n - 1); });
  }
}

}  // namespace

DEVICE_TEST("a batch's equal keys count in their order") {
  const auto ways = {Way::assign, Way::keep, Way::try_insert, Way::assign_in_graph};
  set_cpu_threads(5);
  for (const std::size_t n : {2, 700, 30'000}) {
    check_orders<std::uint32_t, std::int32_t>(device, n, ways);
    check_orders<std::int64_t, double>(device, n, ways);
  }
  check_orders<std::int32_t, double>(device, 9000, ways);
  set_cpu_threads(0);
}

GPU_TEST("a batch's equal keys count in their order where the table is built in windows") {
  check_orders<std::uint32_t, std::int32_t>(device, 4'000'000, {Way::keep});
  check_order<std::int64_t, double>(device, 4'000'000, Way::assign,
                                    [](auto i) { return scramble(i) % 9'000'000; });
}

}  // namespace kiln::test
