// Sorts within segments and by several fields, merges, partitions and joins, as a user calls them.
#include <algorithm>
#include <numeric>

#include "harness/sort_reference.hpp"
#include "support.hpp"

namespace kiln::test {
namespace {

using Longs = std::vector<std::int64_t>;
using Ints = std::vector<int>;
using harness::awkward_keys;
using harness::comes_before;

/// Records whose fields need one word of 16 bits, of 32, of 64, or three words.
struct Records {
  std::vector<std::int8_t> a;
  std::vector<std::uint8_t> b;
  std::vector<Float16> c;
  std::vector<int> d;
  std::vector<double> e;
  DeviceVec<std::int8_t> on_a;
  DeviceVec<std::uint8_t> on_b;
  DeviceVec<Float16> on_c;
  DeviceVec<int> on_d;
  DeviceVec<double> on_e;

  Records(std::size_t n, Device device)
      : a(awkward_keys<std::int8_t>(n, 0x81)),
        b(awkward_keys<std::uint8_t>(n, 0x30)),
        c(awkward_keys<Float16>(n, 0xfe00)),
        d(awkward_keys<int>(n, 0x80010000)),
        e(awkward_keys<double>(n, ~0UL)),
        on_a(on(device, a)),
        on_b(on(device, b)),
        on_c(on(device, c)),
        on_d(on(device, d)),
        on_e(on(device, e)) {}

  Fields key(std::size_t count) {
    Fields all{descending(on_a), ascending(on_b), descending(on_c), ascending(on_d),
               descending(on_e)};
    all.resize(count);
    return all;
  }

  /// By a stable sort on each field, from the last.
  Longs order(std::size_t count, const Longs& offsets) const {
    Longs places(a.size());
    std::iota(places.begin(), places.end(), 0);
    const auto by = [&](std::size_t field, const auto& keys) {
      const Order way = field % 2 == 0 ? Order::descending : Order::ascending;
      for (std::size_t s = 0; field < count && s + 1 < offsets.size(); ++s)
        std::stable_sort(places.begin() + offsets[s], places.begin() + offsets[s + 1],
                         [&](auto x, auto y) { return comes_before(keys[x], keys[y], way); });
    };
    by(4, e), by(3, d), by(2, c), by(1, b), by(0, a);
    return places;
  }
};

Longs first_of_each(const Longs& places, const Longs& offsets, std::int64_t k) {
  Longs firsts;
  for (std::size_t s = 0; s + 1 < offsets.size(); ++s) {
    for (std::int64_t at = offsets[s]; at < offsets[s] + k; ++at)
      firsts.push_back(at < offsets[s + 1] ? places[at] : -1);
  }
  return firsts;
}

}  // namespace

DEVICE_TEST("a key of several fields sorts, whole or in segments, and gives its top k") {
  for (const std::int64_t width : {7, 4000, 40'000}) {
    for (const std::size_t count : {2, 3, 4, 5}) {
      CAPTURE(width);
      CAPTURE(count);
      const std::int64_t n = 2 * width;
      Records records(n, device);
      const Fields key = records.key(count);
      const Longs whole = records.order(count, {0, n});
      CHECK(argsort(key).to_host() == whole);
      CHECK(top_k(key, 5).to_host() == first_of_each(whole, {0, n}, 5));

      const Longs cuts{0, 0, 3, width, n, n};
      const auto offsets = on(device, cuts);
      CHECK(segmented_argsort(key, offsets).to_host() == records.order(count, cuts));
      CHECK(segmented_top_k(key, offsets, 4).to_host() ==
            first_of_each(records.order(count, cuts), cuts, 4));

      const Longs by_rows = records.order(count, {0, width, n});
      const Longs in_rows =
          tabulate<std::int64_t>(n, [&](std::size_t i) { return by_rows[i] % width; });
      CHECK(segmented_argsort(key, width).to_host() == in_rows);
      CHECK(segmented_top_k(key, width, 4).to_host() == first_of_each(in_rows, {0, width, n}, 4));
      segmented_sort(key, width);
      CHECK(holds(records.on_a,
                  tabulate<std::int8_t>(n, [&](std::size_t i) { return records.a[by_rows[i]]; })));

      Records again(n, device);
      auto places = on(device, tabulate<std::int64_t>(n, std::identity()));
      sort_by_key(again.key(count), places);
      CHECK(places.to_host() == whole);
      CHECK(holds(again.on_b,
                  tabulate<std::uint8_t>(n, [&](std::size_t i) { return again.b[whole[i]]; })));
    }
  }
}

DEVICE_TEST("unique takes a key of several fields, in which a NaN differs from all") {
  const auto year = on<std::int16_t>(device, {1, 1, 1, 2, 2, 2, 2});
  const auto price = on<float>(device, {0.0F, -0.0F, 5, 5, NAN, NAN, 7});
  const auto [years, prices] = unique(std::tie(year, price));
  CHECK(holds(years, {1, 1, 2, 2, 2, 2}));
  CHECK(same_bits(prices.to_host(), {0.0F, 5, 5, NAN, NAN, 7}));

  Queue queue(device);
  auto first = year;
  auto second = price;
  DeviceScalar<std::int64_t> count(4, device);
  DeviceScalar<std::int64_t> distinct(device);
  queue.with_length(
      count, [&] { unique(queue, std::tie(year, price), std::tie(first, second), distinct); });
  CHECK(distinct.to_host() == 3);
  CHECK(holds(first, {1, 1, 2, 2, 2, 2, 2}));
}

DEVICE_TEST("bad offsets of a sort are named, and lose no key") {
  for (const int n : {10, 30'000}) {
    const Ints given = tabulate<int>(n, [](std::size_t i) { return scramble(i) % 1000; });
    auto keys = on(device, given);
    auto more = keys;
    for (const Ints& cuts :
         {Ints{0, n / 2, 3, n}, {1, n}, {0, n - 1}, {0, 2 * n, n}, {0, -5, n}, {0, 1 << 30}}) {
      const auto offsets = on(device, cuts);
      CHECK_ERROR("must rise from 0", segmented_sort(keys, offsets));
      CHECK_ERROR("must rise from 0", segmented_sort({ascending(keys), ascending(more)}, offsets));
      CHECK_ERROR("must rise from 0", segmented_top_k(keys, offsets, 2));
      CHECK(keys.to_host() == given);
    }
    segmented_sort(keys, on(device, Ints{0, n}));
    CHECK(std::ranges::is_sorted(keys.to_host()));
  }
}

DEVICE_TEST("the order functions check their arguments") {
  Queue queue(device);
  auto x = on<int>(device, {3, 1, 2, 0, 5, 4});
  const auto fixed = x;
  DeviceVec<int> out(6, device);
  DeviceVec<std::int64_t> at(6, device);
  DeviceScalar<std::int64_t> count(device);
  CHECK_ERROR("width is 4, which does not divide the 6 keys", segmented_sort(x, 4));
  CHECK_ERROR("width is -2", segmented_sort(x, -2));
  CHECK_ERROR("'offsets' is empty", segmented_sort(x, DeviceVec<int>(0, device)));
  CHECK_ERROR("k is 4 but there are only 3 keys in a row", segmented_top_k(x, 3, 4));
  CHECK_ERROR("6 indices, but the result has 2", segmented_top_k(queue, x, 3, 1, out, at));
  CHECK_ERROR("exceed any memory", segmented_top_k(x, on<int>(device, {0, 3, 6}), ~0UL));
  CHECK_ERROR("a field is const", sort({ascending(x), ascending(fixed)}));
  CHECK_ERROR("1 to 16 fields, not 0", argsort(Fields{}));
  CHECK_ERROR("6 keys but 2 keys of a further field",
              argsort({ascending(x), ascending(out.subview(4))}));
  CHECK_ERROR("overlap", sort({ascending(x), descending(x)}));
  CHECK_ERROR("output has 6 elements, but the inputs have 12", merge(queue, x, x, out));
  CHECK_ERROR("overlap", merge(queue, x.subview(3), x.subview(3), x));
  CHECK_ERROR("the result may have 12", set_union(queue, x, x, out, count));
  CHECK_ERROR("6 values but 2 flags", partition(x, DeviceVec<bool>(2, device)));
  CHECK_ERROR("no right indices",
              join(queue, x, x, at.subview(0, 3), at.subview(3), count, {Join::semi}));
  CHECK_ERROR("under 2^32 - 1", join(View<const int>(x.data(), 1UL << 32, device), x));
  CHECK(holds(x, {3, 1, 2, 0, 5, 4}));
}

DEVICE_TEST("a join counts past 2^31 pairs, and says so when its outputs are too short") {
  Queue queue(device);
  const DeviceVec<int> hot(100'000, 7, device);
  DeviceScalar<std::int64_t> count(device);
  join_size(queue, hot, hot, count);
  CHECK(count.to_host() == 10'000'000'000);

  DeviceVec<std::int64_t> left(20, -5, device);
  DeviceVec<std::int64_t> right(20, -5, device);
  for (const std::size_t matches : {1, 3}) {
    join(queue, hot, hot.subview(0, matches), left.subview(0, 10), right.subview(0, 10), count);
    CHECK_ERROR("longer than its outputs", queue.wait());
    CHECK(count.to_host() == 100'000 * matches);
    CHECK(holds(left.subview(10), Longs(10, -5)));
  }
}

DEVICE_TEST("sorts within segments, merges and joins stay within twice their input and output") {
  constexpr std::size_t n = 1 << 20;
  const auto scratch_of = [&](auto work) {
    Queue queue(device);
    work(queue);
    queue.wait();
    return queue.scratch_bytes();
  };
  auto keys = on(device, noise<float>(n));
  const auto offsets = on<int>(device, {0, 5, n / 2, n});
  DeviceVec<float> out(n, device);
  DeviceVec<std::int64_t> at(n, device);
  DeviceScalar<std::int64_t> count(device);
  CHECK(scratch_of([&](Queue& queue) { segmented_argsort(queue, keys, offsets, at); }) <=
        2 * 12 * n);
  CHECK(scratch_of([&](Queue& queue) {
          segmented_top_k(queue, keys, offsets, 9, out.subview(0, 27), at.subview(0, 27));
        }) <= 2 * 4 * n);
  CHECK(scratch_of([&](Queue& queue) {
          segmented_top_k(queue, keys, n / 4, 9, out.subview(0, 36), at.subview(0, 36));
        }) <= 2 * 4 * n);
  CHECK(scratch_of([&](Queue& queue) { segmented_sort(queue, keys, offsets); }) <= 5 * n);
  const auto sorted = keys.subview(n / 2);
  CHECK(scratch_of([&](Queue& queue) { set_union(queue, sorted, sorted, out, count); }) <= n / 10);
  const auto absent = on<float>(device, {1e9F, 1e9F});
  CHECK(scratch_of([&](Queue& queue) {
          join(queue, keys, absent, at.subview(0, 9), at.subview(9, 9), count);
        }) <= n / 10);
}

}  // namespace kiln::test
