// Growth, limits and graphs. The generated tests compare each variant with std::unordered_map.
#include <set>

#include "families/hash/host/plan.hpp"
#include "families/hash/probing.hpp"
#include "runtime/operands.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

using Word = std::uint32_t;
using Table = HashMap<Word, Word>;

DeviceVec<Word> range(Device device, std::size_t first, std::size_t count, std::size_t step = 1) {
  return on(device, tabulate<Word>(count, [=](std::size_t i) { return (first + i) * step; }));
}

template <class Probing>
void check_reaches_every_bucket() {
  for (const Word buckets : {7U, 11U, 19U, 131U, 10'007U}) {
    for (std::uint64_t key = 0; key < 20; ++key) {
      const skeleton::Hashed hashed = skeleton::Murmur::of(key, buckets);
      std::set<Word> seen{hashed.home};
      for (Word visited = 1, bucket = hashed.home; visited < buckets + Probing::extra_steps;
           ++visited)
        seen.insert(bucket = Probing::next(bucket, hashed, visited, buckets));
      CHECK(seen.size() == buckets);
      CHECK(*seen.rbegin() == buckets - 1);
    }
  }
}

/// Overlapping batches, large enough for a GPU to take them in windows, with an erase between.
/// They hold the marker keys, and one key that overflows its part.
template <class W>
void check_large_batches(Device device, HashVariant variant) {
  constexpr std::size_t n = skeleton::tuning::build_least_keys + 12'346;
  const auto all = tabulate<W>(n + n / 2, [](std::size_t i) {
    return i % 50 == 0 ? W(7) : i % 100'001 == 0 ? W(~(i % 2)) : W(scramble(i));
  });
  const auto fill = [&](Device where, std::size_t batch) {
    const auto keys = on(where, all);
    const DeviceVec<W> ones(n, 1, where);
    HashMap<W, W> table({variant, 0.9, 0.9}, where);
    Queue queue(where);
    table.reserve(n + n / 2);
    for (std::size_t i = 0; i < n; i += batch)
      table.insert_or_assign(queue, keys.subview(i, batch), ones.subview(i, batch));
    table.erase(keys.subview(n / 4, n / 2));
    for (std::size_t i = n / 2; i < keys.size(); i += batch)
      table.insert(queue, keys.subview(i, batch), keys.subview(i, batch));
    for (std::size_t i = 0; i < n; i += batch)
      table.insert_or_combine(queue, keys.subview(i, batch), ones.subview(i, batch), Combine::sum);
    const std::size_t batch_bytes = 2 * sizeof(W) * batch;
    CHECK(queue.scratch_bytes() <= 7 * batch_bytes / 2 + 1024);
    CHECK((queue.scratch_bytes() > batch_bytes) == (where != Device::cpu()));
    return std::pair(table.size(), table.find(keys, 0).to_host());
  };
  CHECK((fill(device, n) == fill(Device::cpu(), n / 2)));
}

}  // namespace

TEST_CASE("every probe sequence reaches every bucket") {
  check_reaches_every_bucket<skeleton::Linear>();
  check_reaches_every_bucket<skeleton::Quadratic>();
  check_reaches_every_bucket<skeleton::Double>();
}

TEST_CASE("prime_mod is (a key mod b) mod buckets") {
  for (std::uint64_t i = 0; i < 1000; ++i) {
    const std::uint64_t key = i < 10 ? ~i : scramble(i);
    const auto exact = __extension__(unsigned __int128)(key) * 1'000'000'000'000'000'003 %
                       ((std::uint64_t{1} << 61) - 1) % 10'007;
    CHECK(skeleton::PrimeMod::of(key, 10'007).home == static_cast<Word>(exact));
  }
}

DEVICE_TEST("no key or value is reserved, even through growth") {
  Table table(device);
  const std::vector<Word> edge{~0U, ~1U, 0};
  table.insert_or_assign(edge, {~0U, 5, ~1U});
  table.insert(range(device, 1, 5000), range(device, 1, 5000));
  CHECK(table.find(edge, 9).to_host() == std::vector<Word>{~0U, 5, ~1U});
  table.erase({~0U});
  CHECK(table.find(edge, 9).to_host() == std::vector<Word>{9, 5, ~1U});
  CHECK(table.size() == 5002);
  table.clear();
  CHECK((table.empty() && !table.contains(edge).to_host()[1]));
}

DEVICE_TEST("a table grows to its least load, and its load averages about 0.7") {
  Table table(device);
  double loads = 0;
  for (std::size_t batch = 0; batch < 200; ++batch) {
    table.insert(range(device, batch * 500, 500), range(device, 0, 500));
    CHECK((table.load_factor() > 0.5 && table.load_factor() <= 0.85));
    loads += table.load_factor();
  }
  CHECK(loads / 200 == doctest::Approx(0.7).epsilon(0.03));
  CHECK_ERROR("min_load", Table({{}, 0.9, 0.5}, device));
  CHECK_ERROR("no hash variant", Table({static_cast<HashVariant>(999)}, device));
  CHECK_ERROR("3 keys but 2 values", table.insert({1, 2, 3}, {1, 2}));
}

DEVICE_TEST("one key repeated leaves one entry in a small table") {
  Table table(device);
  table.insert_or_combine(DeviceVec<Word>(500'000, 7, device), DeviceVec<Word>(500'000, 1, device),
                          Combine::sum);
  CHECK(table.find({7}, 0).to_host() == std::vector<Word>{500'000});
  CHECK((table.size() == 1 && table.capacity() < 100));
}

DEVICE_TEST("endless insert and erase neither grows a table nor fills it with markers") {
  for (const auto& [may_grow, captured] : {std::pair{true, false}, {false, false}, {false, true}}) {
    Queue queue(device);
    Table table(device);
    DeviceScalar<std::int64_t> rejected(device);
    table.reserve(3000);
    const std::size_t capacity = table.capacity();
    const auto first = range(device, 0, 1, capacity);
    std::optional<Graph> graph;
    if (captured) graph = queue.capture([&] { table.try_insert(queue, first, first, rejected); });
    for (std::size_t round = 0; round < 300; ++round) {
      const auto keys = range(device, round * 500, 500, capacity);
      may_grow ? table.insert(queue, keys, keys) : table.try_insert(queue, keys, keys, rejected);
      if (round >= 5) table.erase(queue, range(device, (round - 5) * 500, 500, capacity));
    }
    CHECK((table.size() == 2500 && table.capacity() == capacity));
    const auto* operand = static_cast<detail::Container*>(detail::Access::raw(table).range.data);
    const abi::HashTable& layout = static_cast<const detail::TableOperand*>(operand)->layout;
    CHECK(View<const std::uint64_t>(&layout.counts->used, 1, device).to_host()[0] <
          capacity * 93 / 100);
    if (!graph) continue;
    graph->replay();
    CHECK(table.size() == 2501);
  }
}

DEVICE_TEST("try_insert counts what does not fit, in a graph too, and a full table never hangs") {
  Queue queue(device);
  Table table(device);
  table.reserve(1000);
  const std::size_t capacity = table.capacity();
  DeviceVec<Word> keys(200'000, 3, device);
  DeviceScalar<std::int64_t> rejected(device);
  const Graph graph = queue.capture([&] { table.try_insert(queue, keys, keys, rejected); });
  graph.replay();
  CHECK((rejected.to_host() == 0 && table.size() == 1));
  keys.copy_from(range(device, 0, keys.size()));
  for (int round = 0; round < 2; ++round) {
    graph.replay();
    CHECK(table.size() == capacity * 85 / 100);
    CHECK(rejected.to_host() + table.size() == keys.size());
  }
  CHECK(table.capacity() == capacity);
  CHECK_ERROR("use try_insert", queue.capture([&] { table.insert(queue, keys, keys); }));
  table.insert(keys, keys);
  CHECK(table.size() == keys.size());
  CHECK_ERROR("capture the graph again", graph.replay());
}

DEVICE_TEST("try_insert takes or rejects all pairs of a key, in a batch of any length") {
  const auto check = [&]<class Key>(Key, std::size_t n) {
    CAPTURE(n);
    Queue queue(device);
    HashMap<Key, Key> table(device);
    table.reserve(500);
    const auto old = on(device, tabulate<Key>(400, [](auto i) { return 2 * i; }));
    table.insert(old, old);
    table.erase(old.subview(0, 100));
    const auto keys = tabulate<Key>(n, [](auto i) { return scramble(i) % 1500 - 2; });
    DeviceScalar<std::int64_t> rejected(device);
    const auto given = on(device, keys);
    table.try_insert(queue, given, given, rejected);
    const std::vector<Key> found = table.find(keys, 9999).to_host();
    CHECK(table.size() == table.capacity() * 85 / 100);
    CHECK(table.entries().keys.size() == table.size());
    CHECK(rejected.to_host() == std::ranges::count(found, 9999));
    CHECK(found == tabulate<Key>(n, [&](auto i) { return found[i] == 9999 ? 9999 : keys[i]; }));
    CHECK(table.find(old.subview(100, 300), 1).to_host() == old.subview(100, 300).to_host());
  };
  for (const std::size_t n : {900, 20'000}) check(Word{}, n), check(std::int64_t{}, n);
}

DEVICE_TEST("after reserve a graph can combine, and a key that does not fit is reported") {
  const auto check = [&]<class Key>(Key, std::size_t n) {
    Queue queue(device);
    HashMap<Key, float> table(device);
    auto keys = on(device, tabulate<Key>(n, [](auto i) { return i % 8; }));
    const DeviceVec<float> ones(keys.size(), 1.0F, device);
    const auto add = [&] { table.insert_or_combine(queue, keys, ones, Combine::sum); };
    CHECK_ERROR("reserve room", queue.capture(add));
    table.reserve(500);
    const Graph graph = queue.capture(add);
    graph.replay();
    graph.replay();
    CHECK(table.find({0, 7, 8}, -1).to_host() ==
          std::vector<float>{float(n) / 4, float(n) / 4, -1});
    keys.copy_from_host(tabulate<Key>(keys.size(), [](auto i) { return i; }));
    graph.replay();
    CHECK_ERROR("found the table full", queue.wait());
    CHECK(table.size() == table.capacity() * 85 / 100);
  };
  for (const std::size_t n : {1000, 5000}) check(Word{}, n), check(std::int64_t{}, n);
}

DEVICE_TEST("growth is geometric, whatever the loads, and through reserve too") {
  for (const HashOptions& options : {HashOptions{.max_load = 0.55},
                                     {.max_load = 0.5},
                                     {.max_load = 0.01},
                                     {.min_load = 0.95, .max_load = 0.95}}) {
    for (const bool reserves : {false, true}) {
      Table table(options, device);
      int growths = 0;
      for (std::size_t batch = 0; batch < 300; ++batch) {
        const std::size_t before = table.capacity();
        if (reserves) table.reserve(50 * (batch + 1));
        table.insert(range(device, 50 * batch, 50), range(device, 0, 50));
        growths += table.capacity() != before ? 1 : 0;
        REQUIRE(table.load_factor() <= options.max_load);
      }
      CHECK(growths < 30);  // 1.25 to the 26th is 330.
    }
  }
}

DEVICE_TEST("one table's order of keys is no order to another") {
  const auto keys = range(device, 0, 20'000);
  const auto listed = [&] {
    Table table({.variant = HashVariant::linear_murmur_4}, device);
    table.insert(keys, keys);
    return table.entries().keys.to_host();
  };
  // In a shared order, the first half of one list would be the first half of the other.
  const std::vector<Word> one = listed();
  const std::vector<Word> other = listed();
  std::vector<bool> early(one.size());
  for (std::size_t i = 0; i < one.size() / 2; ++i) early.at(one[i]) = true;
  const auto shared =
      std::count_if(other.begin(), other.begin() + 10'000, [&](Word key) { return early[key]; });
  CHECK(shared < 7500);
}

GPU_TEST("windows leave what smaller batches leave on the CPU") {
  check_large_batches<Word>(device, {});
  check_large_batches<std::uint64_t>(device, {});
}

GPU_TEST("large: the windows of every other variant agree with the CPU too") {
  const auto kernels = registry().kernels;
  const auto variants = std::count_if(kernels.begin(), kernels.end(), [](const Kernel& kernel) {
    return std::string_view(kernel.name).starts_with("hash_map_u32");
  });
  for (int variant = 1; variant < variants; ++variant) {
    CAPTURE(variant);
    (variant % 3 != 0
         ? check_large_batches<Word>
         : check_large_batches<std::uint64_t>)(device, static_cast<HashVariant>(variant));
  }
}

DEVICE_TEST("a growth that fails leaves every entry") {
  Table table(device);
  table.insert({1, 2}, {10, 20});
  CHECK_ERROR("split the data", table.reserve(std::size_t{1} << 50));
  CHECK(table.find({1, 2}, 0).to_host() == std::vector<Word>{10, 20});
}

DEVICE_TEST("a fused row reads only the default variant") {
  HashMap<Word, float> other({static_cast<HashVariant>(1)}, device);
  CHECK_ERROR("default hash variant",
              join_dot(other, range(device, 0, 1), DeviceVec<float>(1, device)));
}

}  // namespace kiln::test
