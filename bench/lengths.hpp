// The lengths of synthetic segments.
#pragma once

#include <stdexcept>

#include "bench/draw.hpp"
#include "bench/text.hpp"

namespace kiln::bench {

struct Lengths {
  enum Kind : std::uint8_t { equal, uniform, power_law };
  Kind kind;
  std::size_t mean;
  std::uint64_t salt = 0;

  /// The power law is Pareto's, with an exponent of 1.2.
  std::size_t of(std::size_t segment, std::size_t least) const {
    const std::size_t k = salt + segment;
    if (kind == equal) return mean;
    if (kind == uniform) return least + random_below(k, 2 * (mean - least) + 1);
    const double share = (random_below(k, 1 << 30) + 1) * 0x1p-30;
    return std::size_t(std::ceil(static_cast<double>(mean) / 6 * std::pow(share, -1 / 1.2)));
  }

  std::string name() const {
    constexpr const char* kinds[] = {"equal", "uniform", "power law"};
    return formatted("synthetic, {}, mean {}", kinds[kind], mean);
  }

  /// Of segments of at least `least` elements that cover n.
  std::vector<std::int32_t> offsets(std::size_t n, std::size_t least) const {
    if (n >> 31 != 0)
      throw std::runtime_error("these cases have 32-bit offsets, and so under 2^31 elements");
    std::vector<std::int32_t> all{0};
    all.reserve(n / mean + n / mean / 4);
    for (std::size_t end = 0; end < n; all.push_back(static_cast<std::int32_t>(end)))
      end = std::min(n, end + of(all.size(), least));
    return all;
  }

  static Lengths drawn(Draw& draw, std::size_t n) {
    return {draw.one_of({equal, uniform, power_law}),
            draw.count(2, std::min<std::size_t>(n, 1 << 20)), draw.bits()};
  }
};

}  // namespace kiln::bench
