// Whole jobs on synthetic data, each against a plain loop. Three more are examples, and the moving
// average, the variance and argmax are in folds.cpp.
#include <cmath>
#include <extra_patterns.hpp>
#include <map>
#include <set>

#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

using i32 = std::int32_t;
using u32 = std::uint32_t;
using i64 = std::int64_t;
using doctest::Approx;

/// From 0 up to `end`.
template <class T>
std::vector<T> draws(std::size_t n, double end, std::uint64_t seed) {
  return tabulate<T>(
      n, [=](std::size_t i) { return double(scramble(i + (seed << 40)) >> 11) * 0x1p-53 * end; });
}

struct Lines {
  static constexpr std::size_t n = 120'000;
  std::vector<u32> order = draws<u32>(n, 30'000, 1);
  std::vector<i32> shipped = draws<i32>(n, 2500, 2);
  std::vector<double> quantity = draws<double>(n, 50, 3);
  std::vector<double> price = draws<double>(n, 1e5, 4);
  std::vector<double> discount = draws<double>(n, 0.1, 5);
};

}  // namespace

DEVICE_TEST("job: TPC-H Q3, two joins, a group-by and the top ten") {
  constexpr int day = 1200;
  const Lines lines;
  const auto market = draws<i32>(3000, 5, 6);
  const auto customer = draws<u32>(30'000, 3000, 7);
  const auto ordered = draws<i32>(30'000, 2400, 8);

  const auto markets = on(device, market);
  const auto orders = cast<u32>(counting(customer.size())).collect();
  const DeviceVec<u32> order_ids(orders, device);
  DeviceVec<u32> chosen(market.size(), device);
  DeviceScalar<i64> count(device);
  HashMap<u32, i32> customers(device);
  HashMap<u32, i32> dates(device);
  HashMap<u32, double> revenue(device);
  customers.reserve(market.size());
  Queue queue(device);
  cast<u32>(counting(market.size())).select(queue, markets == 2, chosen, count);
  queue.with_length(count, [&] { extra::mark_customers(queue, customers, chosen); });
  extra::open_orders(customers, dates, order_ids, on(device, customer).view(),
                     on(device, ordered).view(), day);
  extra::order_revenue(dates, revenue, on(device, lines.order).view(),
                       on(device, lines.shipped).view(), on(device, lines.price).view(),
                       on(device, lines.discount).view(), day);
  const auto groups = revenue.entries();
  const auto top = kiln::top_k(groups.values, 10);
  const auto best = gather(groups.keys, top.indices);

  std::map<u32, double> by_order;
  for (std::size_t i = 0; i < Lines::n; ++i) {
    const u32 order = lines.order[i];
    if (lines.shipped[i] > day && ordered[order] < day && market[customer[order]] == 2)
      by_order[order] += lines.price[i] * (1 - lines.discount[i]);
  }
  std::vector<std::pair<double, u32>> expected;
  expected.reserve(by_order.size());
  for (const auto& [order, total] : by_order) expected.emplace_back(total, order);
  std::sort(expected.rbegin(), expected.rend());
  CHECK(revenue.size() == expected.size());
  for (std::size_t k = 0; k < 10; ++k) {
    CHECK(best.to_host()[k] == expected[k].second);
    CHECK(top.values.to_host()[k] == Approx(expected[k].first).epsilon(1e-12));
    CHECK(dates.find(best, -1).to_host()[k] == ordered[expected[k].second]);
  }
}

DEVICE_TEST("job: TPC-H Q6, a filtered sum") {
  const Lines lines;
  double expected = 0;
  for (std::size_t i = 0; i < Lines::n; ++i) {
    if (lines.shipped[i] >= 700 && lines.shipped[i] < 1065 &&
        std::abs(lines.discount[i] - 0.06) <= 0.011 && lines.quantity[i] < 24)
      expected += lines.price[i] * lines.discount[i];
  }
  CHECK(extra::forecast_revenue(on(device, lines.shipped).view(), on(device, lines.quantity).view(),
                                on(device, lines.price).view(), on(device, lines.discount).view(),
                                700) == Approx(expected).epsilon(1e-12));
}

DEVICE_TEST("job: a one-to-many join") {
  const auto left = draws<i32>(9000, 5000, 1);
  const auto right = draws<i32>(7000, 2000, 2);
  const auto keys = on(device, right);
  const auto order = argsort(keys);
  const auto [first, counts] = extra::matches(gather(keys, order).view(), on(device, left).view());
  DeviceVec<i64> offsets(left.size() + 1, device);
  Queue queue(device);
  inclusive_scan(queue, counts, offsets.subview(1));
  const auto pairs = extra::matching_pairs(reduce_sum(counts), first, order, offsets);

  std::multimap<i32, i64> by_key;
  for (std::size_t k = 0; k < right.size(); ++k) by_key.emplace(right[k], k);
  std::vector<i64> lefts;
  std::vector<i64> rights;
  for (std::size_t k = 0; k < left.size(); ++k) {
    for (auto [match, end] = by_key.equal_range(left[k]); match != end; ++match)
      lefts.push_back(i64(k)), rights.push_back(match->second);
  }
  CHECK(pairs.left.to_host() == lefts);
  CHECK(pairs.right.to_host() == rights);
}

DEVICE_TEST("job: a cell list, and each particle's neighbours") {
  constexpr std::size_t n = 2000;
  const auto given_x = on(device, draws<float>(n, 7.99, 1));
  const auto given_y = on(device, draws<float>(n, 6, 2));
  const auto unsorted = (cast<i32>(given_y) * 8 + cast<i32>(given_x)).collect();
  const auto order = argsort(unsorted);
  const auto x = gather(given_x, order);
  const auto y = gather(given_y, order);
  const auto starts = exclusive_scan(kiln::bincount(unsorted, 65).view());
  const auto found = extra::neighbours(x, y, gather(unsorted, order).view(), starts, 0.9F);

  const auto xs = x.to_host();
  const auto ys = y.to_host();
  CHECK(found.to_host() == tabulate<i64>(n, [&](std::size_t i) {
          int count = 0;
          for (std::size_t p = 0; p < n; ++p)
            count +=
                (xs[i] - xs[p]) * (xs[i] - xs[p]) + (ys[i] - ys[p]) * (ys[i] - ys[p]) < 0.9F * 0.9F;
          return count;
        }));
}

DEVICE_TEST("job: a histogram that leaves out what lies beside it") {
  std::vector<float> x = noise<float>(300'000);
  x[5] = NAN, x[6] = INFINITY;
  DeviceVec<i64> counts(100, device);
  extra::histogram(on(device, x).view(), counts, -0.5F, 100.0F);
  std::vector<i64> expected(100);
  for (const float value : x) {
    if (const float t = (value + 0.5F) * 100; t >= 0 && t < 100) ++expected[int(t)];
  }
  CHECK(counts.to_host() == expected);
}

DEVICE_TEST("job: softmax, at any width") {
  for (const std::size_t width : {1, 3, 16, 100, 253, 1024, 2049, 5000, 32'768, 32'769, 100'000}) {
    CAPTURE(width);
    // With many rows, a GPU gives each of them fewer threads.
    const bool has_many = width == 100 || width == 253 || width == 32'769;
    const std::size_t rows = 3 + (has_many ? 2'000'000 : 20'000) / width;
    std::vector<float> x = noise<float>(rows * width);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = i % width == 2 ? -INFINITY : 5000 + 10 * x[i];
    const auto given = on(device, x);
    const std::vector<float> found = kiln::softmax(given, i64(width)).to_host();
    std::size_t wrong = 0;
    for (std::size_t start = 0; start < x.size(); start += width) {
      double sum = 0;
      for (std::size_t i = start; i < start + width; ++i) sum += std::exp(x[i] - 5000.0);
      for (std::size_t i = start; i < start + width; ++i) {
        const double share = std::exp(x[i] - 5000.0) / sum;
        wrong += std::abs(found[i] - share) <= 1e-5 * share ? 0 : 1;
      }
    }
    CHECK(wrong == 0);
    CHECK(is_reproducible([&] { return kiln::softmax(given, i64(width)).to_host(); }));
  }
}

DEVICE_TEST("job: layer norm, from f16 to bf16") {
  constexpr std::size_t width = 768;
  const auto x = tabulate<Float16>(
      40 * width, [](std::size_t i) { return 100 + double(scramble(i) % 64) / 16; });
  const auto gain = noise<float>(width, 1);
  const auto bias = noise<float>(width, 2);
  const auto found = extra::layer_norm(on(device, x).view(), on(device, gain).view(),
                                       on(device, bias).view(), width)
                         .to_host();
  std::size_t wrong = 0;
  for (std::size_t start = 0; start < x.size(); start += width) {
    double mean = 0;
    double variance = 0;
    for (std::size_t j = 0; j < width; ++j) mean += double(x[start + j]) / width;
    for (std::size_t j = 0; j < width; ++j)
      variance += std::pow(double(x[start + j]) - mean, 2) / width;
    for (std::size_t j = 0; j < width; ++j) {
      const double y =
          (double(x[start + j]) - mean) / std::sqrt(variance + 1e-5) * gain[j] + bias[j];
      wrong += std::abs(double(found[start + j]) - y) <= std::abs(y) / 256 + 1e-5 ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
}

DEVICE_TEST("job: Black-Scholes") {
  const auto spot = tabulate<double>(1000, [](std::size_t i) { return 42 + 0.1 * double(i); });
  const auto years = tabulate<double>(1000, [](std::size_t i) { return 0.5 + double(i % 7); });
  const DeviceVec<double> strike(1000, 40.0, device);
  const auto found =
      extra::black_scholes(on(device, spot).view(), strike, on(device, years).view(), 0.1, 0.2)
          .to_host();
  CHECK(found[0] == Approx(4.76).epsilon(1e-3));  // Hull's textbook example.
  const auto below = [](double d) { return 0.5 + 0.5 * std::erf(d / std::sqrt(2.0)); };
  for (std::size_t i = 0; i < spot.size(); ++i) {
    const double d1 =
        (std::log(spot[i] / 40) + (0.1 + 0.02) * years[i]) / (0.2 * std::sqrt(years[i]));
    const double call = spot[i] * below(d1) -
                        40 * std::exp(-0.1 * years[i]) * below(d1 - 0.2 * std::sqrt(years[i]));
    REQUIRE(found[i] == Approx(call).epsilon(1e-12));
  }
}

}  // namespace kiln::test
