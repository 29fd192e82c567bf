// The random choices of one case of a sweep.
#pragma once

#include <algorithm>
#include <cmath>

#include "bench/data.hpp"

namespace kiln::bench {

struct SizeRange {
  std::size_t least;
  std::size_t most;
};

/// Each call gives the next choice, so two calls must not be arguments of one function: their order
/// would depend on the compiler.
class Draw {
 public:
  Draw(std::uint64_t seed, SizeRange sizes) : state_(seed), sizes_(sizes) {}

  std::uint64_t bits() { return harness::scramble(state_++); }
  double between(double least, double most) {
    return least + (most - least) * static_cast<double>(bits() >> 11) * 0x1p-53;
  }
  bool chance(double probability) { return between(0, 1) < probability; }
  int below(std::size_t end) { return static_cast<int>(part_of(end, bits())); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <class T>
  T either(T first, T second) {
    return one_of({first, second});
  }

  /// These are spread evenly in their logarithm.
  double scale(double least, double most) { return least * std::pow(most / least, between(0, 1)); }
  std::size_t count(std::size_t least, std::size_t most) {
    const double drawn = scale(static_cast<double>(least), static_cast<double>(most + 1));
    return std::min(std::max(static_cast<std::size_t>(drawn), least), most);
  }
  std::size_t size() { return count(sizes_.least, sizes_.most); }

  Data data() {
    const std::size_t n = size();
    const Distribution distribution =
        one_of({Distribution::uniform, Distribution::uniform, Distribution::skewed,
                Distribution::zipf, Distribution::sorted, Distribution::nearly_constant});
    return Data(n, distribution, bits());
  }

 private:
  std::uint64_t state_;
  SizeRange sizes_;
};

}  // namespace kiln::bench
