// Sorts, joins and a table's operations under a length from the device, replayed from one graph.
#include <algorithm>

#include "harness/sort_reference.hpp"
#include "support.hpp"

namespace kiln::test {
namespace {

using Longs = std::vector<std::int64_t>;

std::vector<std::int64_t> lengths_for(std::int64_t n) { return {n / 3, 0, 2, n + 5, -1, n - 1}; }

}  // namespace

DEVICE_TEST("sorts and the top k take a length from the device") {
  for (const std::int64_t n : {300, 20'000, 700'000}) {
    if (n > 20'000 && device == Device::cpu()) continue;
    Queue queue(device);
    const std::vector<float> given = harness::awkward_keys<float>(n, ~0UL);
    const auto keys = on(device, given);
    const DeviceVec<double> ties(n, device);
    DeviceVec<float> sorted(n, device);
    DeviceVec<float> top(5, device);
    DeviceVec<std::int64_t> order(n, device);
    DeviceVec<std::int64_t> at(5, device);
    DeviceVec<std::int64_t> by_fields(5, device);
    DeviceScalar<std::int64_t> length(device);
    const Graph graph = queue.capture([&] {
      sorted.copy_from(queue, keys);
      order.fill(queue, -7);
      queue.with_length(length, [&] {
        sort(queue, sorted, Order::descending);
        argsort(queue, keys, order, Order::descending);
        top_k(queue, keys, top, at);
        top_k(queue, {ascending(ties), descending(keys)}, by_fields);
      });
    });
    for (const std::int64_t asked : lengths_for(n)) {
      CAPTURE(asked);
      length.fill(asked);
      graph.replay();
      const std::int64_t used = std::clamp<std::int64_t>(asked, 0, n);
      Longs expected = harness::stable_order(std::vector(given.begin(), given.begin() + used),
                                             Order::descending);
      const Longs first =
          tabulate<std::int64_t>(5, [&](std::int64_t k) { return k < used ? expected[k] : -1; });
      CHECK(same_bits(sorted.to_host(), tabulate<float>(n, [&](std::int64_t i) {
                        return given[i < used ? expected[i] : i];
                      })));
      expected.resize(n, -7);
      CHECK(order.to_host() == expected);
      CHECK(at.to_host() == first);
      CHECK(by_fields.to_host() == first);
      CHECK(same_bits(top.subview(0, std::min(used, 5L)).to_host(),
                      sorted.subview(0, std::min(used, 5L)).to_host()));
    }
    CHECK_ERROR("cannot take its length",
                queue.with_length(length, [&] { segmented_sort(queue, sorted, 2); }));
  }
}

DEVICE_TEST("a join and a partition take lengths from the device") {
  for (const std::int64_t n : {50, 90'000}) {
    Queue queue(device);
    const auto left = on(device, tabulate<int>(n, [&](std::size_t i) { return scramble(i) % n; }));
    const auto right =
        on(device, tabulate<int>(n, [&](std::size_t i) { return scramble(~i) % n; }));
    const auto flags = (left < right).collect();
    DeviceVec<std::int64_t> lefts(3 * n, device);
    DeviceVec<std::int64_t> rights(3 * n, device);
    DeviceVec<int> selected(n, device);
    DeviceVec<int> rejected(n, device);
    DeviceScalar<std::int64_t> left_length(device), right_length(device), pairs(device),
        kept(device);
    const Graph graph = queue.capture([&] {
      queue.with_length(left_length, [&] {
        join(queue, left, right, lefts, rights, pairs, {Join::left, right_length});
        partition(queue, left, flags, selected, rejected, kept);
      });
    });
    for (const auto& [l, r] : {std::pair{n / 2, n}, {n, n / 3}, {0L, n}, {5L, 0L}}) {
      left_length.fill(l);
      right_length.fill(r);
      graph.replay();
      const Joined joined = join(left.subview(0, l), right.subview(0, r), Join::left);
      CHECK(holds(lefts.subview(0, pairs.to_host()), joined.left.to_host()));
      CHECK(holds(rights.subview(0, pairs.to_host()), joined.right.to_host()));
      const Partition<int> parts = partition(left.subview(0, l), flags.subview(0, l));
      CHECK(holds(selected.subview(0, kept.to_host()), parts.selected.to_host()));
      CHECK(holds(rejected.subview(0, l - kept.to_host()), parts.rejected.to_host()));
    }
  }
}

DEVICE_TEST("a table inserts, sums, finds and erases under a length from the device") {
  for (const std::int64_t n : {200, 30'000, 3'000'000}) {
    if (n > 30'000 && device == Device::cpu()) continue;
    Queue queue(device);
    const std::int64_t range = n / 2;
    const auto given = tabulate<int>(n, [&](std::size_t i) { return scramble(i) % range; });
    const auto keys = on(device, given);
    const auto values = on(device, tabulate<int>(n, [](std::size_t i) { return i % 1000 + 1; }));
    const auto every_key = on(device, tabulate<int>(range, std::identity()));
    HashMap<int, int> last(device), sums(device);
    last.reserve(range);
    sums.reserve(range);
    DeviceVec<int> found(n, device);
    DeviceScalar<std::int64_t> length(device);
    const Graph graph = queue.capture([&] {
      last.clear(queue);
      sums.clear(queue);
      found.fill(queue, -7);
      queue.with_length(length, [&] {
        last.insert_or_assign(queue, keys, values);
        sums.insert_or_combine(queue, keys, values, Combine::sum);
        last.find(queue, keys, 0, found);
      });
    });
    for (const std::int64_t asked : lengths_for(n)) {
      CAPTURE(asked);
      length.fill(asked);
      graph.replay();
      const std::int64_t used = std::clamp<std::int64_t>(asked, 0, n);
      std::vector<int> lasts(range), totals(range);
      for (std::int64_t i = 0; i < used; ++i)
        totals[given[i]] += lasts[given[i]] = int(i % 1000 + 1);
      CHECK(last.find(every_key, 0).to_host() == lasts);
      CHECK(sums.find(every_key, 0).to_host() == totals);
      CHECK(last.size() == range - std::count(lasts.begin(), lasts.end(), 0));
      CHECK(found.to_host() ==
            tabulate<int>(n, [&](std::int64_t i) { return i < used ? lasts[given[i]] : -7; }));
    }
    const std::size_t size = last.size();
    length.fill(1);
    queue.with_length(length, [&] { last.erase(queue, keys); });
    CHECK(last.size() == size - 1);
  }
}

}  // namespace kiln::test
