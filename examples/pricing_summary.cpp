// TPC-H query 1 on a synthetic table: a filter and six aggregates of six groups, in one pass over
// the columns. The row is in jobs.toml.
#include <array>
#include <cmath>
#include <iostream>
#include <jobs_patterns.hpp>
#include <kiln/kiln.hpp>

constexpr std::size_t lines = 200'000;
constexpr int groups = 6;
constexpr int last_day = 2436;

/// Uniform from 0 to `end`.
template <class T>
kiln::DeviceVec<T> column(std::uint64_t seed, double end) {
  return kiln::cast<T>(kiln::uniform<double>(seed, kiln::counting(lines)) * end).collect();
}

int main() {
  const auto flag = column<std::uint8_t>(1, 3), status = column<std::uint8_t>(2, 2);
  const auto shipped = column<std::int32_t>(3, 2526);
  const auto quantity = column<double>(4, 50), price = column<double>(5, 1e5);
  const auto discount = column<double>(6, 0.1), tax = column<double>(7, 0.08);

  std::array<kiln::DeviceVec<double>, 5> sums;
  sums.fill(kiln::DeviceVec<double>(groups));
  kiln::DeviceVec<std::int64_t> counts(groups);
  jobs::pricing_summary(flag, status, shipped, quantity, price, discount, tax, sums[0], sums[1],
                        sums[2], sums[3], sums[4], counts, last_day);

  // The same as a plain loop.
  double expected[6][groups] = {};
  const auto f = flag.to_host(), s = status.to_host();
  const auto day = shipped.to_host();
  const auto q = quantity.to_host(), p = price.to_host(), d = discount.to_host(), t = tax.to_host();
  for (std::size_t i = 0; i < lines; ++i) {
    const double terms[] = {q[i], p[i], p[i] * (1 - d[i]), p[i] * (1 - d[i]) * (1 + t[i]), d[i], 1};
    for (int k = 0; k < 6 && day[i] <= last_day; ++k) expected[k][2 * f[i] + s[i]] += terms[k];
  }

  bool agrees = true;
  for (int g = 0; g < groups; ++g) {
    const auto count = static_cast<double>(counts.to_host()[g]);
    std::cout << "ANR"[g / 2] << ' ' << "FO"[g % 2] << ": " << count << " lines, charge "
              << sums[3].to_host()[g] << ", mean quantity " << sums[0].to_host()[g] / count << '\n';
    for (int k = 0; k < 5; ++k)
      agrees &= std::abs(sums[k].to_host()[g] / expected[k][g] - 1) < 1e-10;
    agrees &= count == expected[5][g];
  }
  return agrees ? 0 : 1;
}
