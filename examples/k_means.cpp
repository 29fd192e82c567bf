// Lloyd's k-means on synthetic points. One launch finds each point's nearest centre and sums the
// clusters; the row is in jobs.toml. The host waits only at the end.
#include <cmath>
#include <iostream>
#include <jobs_patterns.hpp>
#include <kiln/kiln.hpp>

constexpr std::size_t points = 50'000;
constexpr int k = 4;
constexpr int iterations = 5;

using Floats = std::vector<float>;

/// One step as a plain loop.
void step_on_host(const Floats& x, const Floats& y, Floats& centre_x, Floats& centre_y) {
  double sum_x[k] = {}, sum_y[k] = {}, members[k] = {};
  for (std::size_t i = 0; i < points; ++i) {
    const auto distance = [&](int c) { return std::hypot(x[i] - centre_x[c], y[i] - centre_y[c]); };
    int nearest = 0;
    for (int c = 1; c < k; ++c) nearest = distance(c) < distance(nearest) ? c : nearest;
    sum_x[nearest] += x[i], sum_y[nearest] += y[i], ++members[nearest];
  }
  for (int c = 0; c < k; ++c)
    centre_x[c] = float(sum_x[c] / members[c]), centre_y[c] = float(sum_y[c] / members[c]);
}

int main() {
  // Four clouds, at the corners of a square.
  const auto i = kiln::counting(points);
  const auto x = (kiln::normal<float>(1, i) + kiln::cast<float>(i % 2 * 10)).collect();
  const auto y = (kiln::normal<float>(2, i) + kiln::cast<float>(i % 4 >> 1) * 10).collect();
  Floats expected_x{4, 5, 3, 7}, expected_y{4, 2, 6, 5};
  auto centre_x = kiln::DeviceVec<float>::from_host(expected_x);
  auto centre_y = kiln::DeviceVec<float>::from_host(expected_y);

  kiln::Queue queue;
  kiln::DeviceVec<float> sum_x(k), sum_y(k);
  kiln::DeviceVec<std::int64_t> members(k);
  kiln::DeviceScalar<double> inertia;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    sum_x.fill(queue, 0), sum_y.fill(queue, 0), members.fill(queue, 0);
    jobs::assign_points(queue, x, y, centre_x, centre_y, sum_x, sum_y, members, inertia);
    (sum_x / kiln::cast<float>(members)).collect_into(queue, centre_x);
    (sum_y / kiln::cast<float>(members)).collect_into(queue, centre_y);
  }
  std::cout << "mean squared distance " << inertia.to_host() / points << '\n';

  for (int iteration = 0; iteration < iterations; ++iteration)
    step_on_host(x.to_host(), y.to_host(), expected_x, expected_y);
  bool agrees = true;
  for (int c = 0; c < k; ++c) {
    const float found_x = centre_x.to_host()[c], found_y = centre_y.to_host()[c];
    std::cout << "centre (" << found_x << ", " << found_y << ")\n";
    agrees &= std::hypot(found_x - expected_x[c], found_y - expected_y[c]) < 1e-3F;
  }
  return agrees ? 0 : 1;
}
