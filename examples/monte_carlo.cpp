// The price of an Asian call, by Monte Carlo. One launch draws every path, walks it and reduces the
// payoffs; nothing is stored. The row is in jobs.toml.
#include <cmath>
#include <iostream>
#include <jobs_patterns.hpp>
#include <kiln/kiln.hpp>

int main() {
  constexpr std::size_t paths = 20'000;
  constexpr int steps = 12;
  constexpr std::uint64_t seed = 42;
  constexpr double spot = 100, strike = 100, rate = 0.05, volatility = 0.2, dt = 1.0 / steps;
  const double drift = (rate - volatility * volatility / 2) * dt;
  const double shock = volatility * std::sqrt(dt);

  const auto [mean, variance] = jobs::asian_call(paths, spot, strike, drift, shock, steps, seed);
  std::cout << "price " << std::exp(-rate) * mean << " +- "
            << std::exp(-rate) * std::sqrt(variance / paths) << '\n';

  // The same as a plain loop. A random number depends on its seed and counter alone.
  const auto normals =
      kiln::normal<double>(seed, kiln::counting(paths * steps)).collect().to_host();
  double expected = 0;
  for (std::size_t path = 0; path < paths; ++path) {
    double price = spot, total = 0;
    for (int step = 0; step < steps; ++step)
      total += price *= std::exp(drift + shock * normals[path * steps + step]);
    expected += std::max(total / steps - strike, 0.0) / paths;
  }
  return std::abs(mean / expected - 1) < 1e-9 ? 0 : 1;
}
