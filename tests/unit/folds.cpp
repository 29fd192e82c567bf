// Built-in and users' folds, against plain loops.
#include <cmath>
#include <extra_patterns.hpp>

#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

using Floats = std::vector<float>;
using Longs = std::vector<std::int64_t>;

constexpr std::size_t many_tiles = 3'000'017;
/// For a scan. A GPU has hundreds of tiles under way at once, and the CPU one for each thread.
std::size_t many_scanned(Device device) { return device == Device::cpu() ? 300'017 : many_tiles; }

std::vector<std::uint32_t> hashes_through(const std::vector<std::uint8_t>& bytes,
                                          std::uint32_t hash) {
  return tabulate<std::uint32_t>(bytes.size(),
                                 [&](std::size_t i) { return hash = hash * 31 + bytes[i]; });
}

}  // namespace

DEVICE_TEST("argmax and argmin give the first among equals, the first NaN, or -1") {
  constexpr float inf = INFINITY;
  const auto both = [&](const Floats& values) {
    const auto x = on(device, values);
    CHECK((x - 0.0F).argmax() == kiln::argmax(x));
    CHECK((x - 0.0F).argmin() == kiln::argmin(x));
    return Longs{kiln::argmin(x), kiln::argmax(x)};
  };
  CHECK(both({}) == Longs{-1, -1});
  CHECK(both({2, 7, 1, 7, 1}) == Longs{2, 1});
  CHECK(both({-inf, -inf}) == Longs{0, 0});
  CHECK(both({inf, inf}) == Longs{0, 0});
  CHECK(both({-0.0F, 0.0F}) == Longs{0, 0});
  CHECK(both({inf, NAN, -inf, NAN}) == Longs{1, 1});

  Floats values = noise<float>(many_tiles);
  for (const std::size_t at : {2'999'999, 1'234'567, 1'234'571})
    values[at] = 2, values[at + 1] = -2;
  CHECK(both(values) == Longs{1'234'568, 1'234'567});
  values[2'500'000] = values[2'000'001] = NAN;
  CHECK(both(values) == Longs{2'000'001, 2'000'001});
  const auto lowest = on(device, std::vector(70'000, INT32_MIN));
  CHECK(kiln::argmax(lowest) == 0);
}

DEVICE_TEST("mean and var stay accurate far from zero") {
  const Floats values =
      tabulate<float>(many_tiles, [](std::size_t i) { return 1e6 + double(scramble(i) % 33) / 8; });
  long double sum = 0;
  long double squares = 0;
  for (const float value : values) sum += value;
  const long double exact = sum / many_tiles;
  for (const float value : values) squares += (value - exact) * (value - exact);
  const auto expected = static_cast<double>(squares / many_tiles);

  const auto x = on(device, values);
  const auto [mean, variance] = kiln::mean_var(x);
  CHECK(mean == static_cast<float>(exact));
  CHECK(variance == doctest::Approx(expected).epsilon(1e-7));
  CHECK(x.iter().mean() == mean);
  CHECK((cast<double>(x) + 1e9).var() == doctest::Approx(expected).epsilon(1e-8));
  CHECK(x.iter().inclusive_scan(Fold::var).to_host().back() ==
        doctest::Approx(expected).epsilon(1e-7));

  const DeviceVec<double> none(0, device);
  CHECK(std::isnan(kiln::mean_var(none).mean));
  CHECK(std::isnan(kiln::mean_var(none).variance));
  const auto huge = on<double>(device, {1e200, 1e200});
  CHECK(kiln::mean_var(huge).variance == 0);
}

DEVICE_TEST("a chain ends in any built-in fold") {
  const auto x = on<float>(device, {1, 5, 3, 9});
  CHECK((x > 8).any());
  CHECK_FALSE((x > 1).all());
  CHECK((x > 0).reduce(Fold::all));
  CHECK((x.subview(0, 0) > 0).all());
  CHECK_FALSE((x.subview(0, 0) > 0).any());
  CHECK((x > 4).exclusive_scan(Fold::any).to_host() == std::vector{false, false, true, true});
  CHECK(x.iter().inclusive_scan(Fold::mean).to_host() == Floats{1, 3, 3, 4.5});
  CHECK(x.iter().fold<Fold::argmax>().exclusive_scan().to_host() == Longs{-1, 0, 1, 1});
  CHECK(cast<std::uint8_t>(x).argmin() == 0);
  CHECK(explain(x.iter(), Fold::argmax).find("kiln::argmax") != std::string::npos);

  Queue queue(device);
  DeviceScalar<std::int64_t> at(device);
  (-x).fold<Fold::argmin>().reduce(queue, at);
  CHECK(at.to_host() == 3);

  CHECK_ERROR("argmax gives i64, not f32", x.iter().reduce(Fold::argmax));
  CHECK_ERROR("any does not take f32", x.iter().reduce(Fold::any));
  CHECK_ERROR("mean takes no initial value", x.iter().inclusive_scan(Fold::mean, 1.0F));
  CHECK_ERROR("no Fold number 200", x.iter().reduce(static_cast<Fold>(200)));
}

DEVICE_TEST("a moving average is right across many tiles") {
  const Floats values = noise<float>(many_scanned(device));
  const auto x = on(device, values);
  for (const float w : {0.25F, 0x1p-14F}) {
    const Floats from_row = extra::moving_average(x, w, 1, 3).to_host();
    double average = 3;
    double worst = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      average = (1 - w) * average + w * values[i];
      worst = std::max(worst, std::abs(from_row[i] - average));
    }
    CHECK(worst < (w == 0.25F ? 1e-6 : 1e-3));
    const auto chain = extra::folds::affine(1 - w, w * x);
    CHECK(same_bits(chain.b.inclusive_scan(1, 3).to_host(), from_row));
    CHECK(same_bits(chain.b.inclusive_scan().to_host(), extra::moving_average(x, w).to_host()));
    CHECK(chain.b.reduce() == doctest::Approx(average).epsilon(1e-3));
  }
}

DEVICE_TEST("a fold that does not commute keeps its order in every skeleton") {
  for (const std::size_t n : {std::size_t{1}, std::size_t{70'001}, 4 * many_scanned(device)}) {
    const auto host = tabulate<std::uint8_t>(n, scramble);
    const auto bytes = on(device, host);
    const auto expected = hashes_through(host, 0);
    const auto hash = extra::folds::polynomial(31, cast<std::uint32_t>(bytes), bytes > 9).hash;
    CHECK(extra::hash_of(bytes) == expected.back());
    CHECK(hash.reduce() == expected.back());
    CHECK(hash.inclusive_scan().to_host() == expected);
    CHECK(hash.inclusive_scan(1, 7, false).to_host() == hashes_through(host, 7));
  }

  // Rows of every length, so that layouts reorder and split them.
  CsrMatrix<float> csr{20'000, 1, {0}, {}, {}};
  std::uint32_t expected = 0;
  for (std::size_t r = 0; r < csr.rows; ++r) {
    const std::size_t length = r % 5000 == 7 ? 30'000 : scramble(r) % 20;
    csr.row_offsets.push_back(csr.row_offsets.back() + static_cast<std::int64_t>(length));
    expected = expected * 31 + static_cast<std::uint32_t>(64 * length);
  }
  csr.columns.resize(csr.row_offsets.back());
  csr.values.assign(csr.columns.size(), 1);
  const DeviceVec<float> one(1, 1.0F, device);
  for (const Format format : {Format::csr, Format::hll}) {
    const auto found = extra::hash_of_product(SparseMatrix<float>(csr, {format}, device), one);
    CHECK(found.hash == expected);
    CHECK(found.largest_at == 7);
  }
}

DEVICE_TEST("a graph replays a scan with a user's fold, and reads its initial values anew") {
  Queue queue(device);
  const auto x = on<double>(device, {4, 8});
  DeviceVec<double> out(2, device);
  DeviceScalar<double> start(0.0, device);
  const Graph graph = queue.capture([&] { extra::moving_average(queue, x, 0.5, 1, start, out); });
  start.fill(queue, 16);
  graph.replay();
  CHECK(out.to_host() == std::vector<double>{10, 9});
}

}  // namespace kiln::test
