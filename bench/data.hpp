// Synthetic data. Any element can be computed again from its index, so a check needs no copy.
#pragma once

#include <string>

#include "bench/synthetic_vector.hpp"
#include "harness/case.hpp"

namespace kiln::bench {

/// `fraction` / 2^64 of `whole`, rounded down.
inline std::uint64_t part_of(std::uint64_t whole, std::uint64_t fraction) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(whole) * fraction >> 64);
}

enum class Distribution : std::uint8_t {
  uniform,
  skewed,  ///< Most values are small.
  zipf,    ///< A few values, anywhere in the range, are popular.
  sorted,
  nearly_constant,
};

class Data {
 public:
  explicit Data(std::size_t size, Distribution distribution = Distribution::uniform,
                std::uint64_t salt = 0)
      : size_(size), distribution_(distribution), salt_(salt), step_(~std::uint64_t{0} / size) {}

  std::size_t size() const { return size_; }
  std::string name() const {
    constexpr const char* names[] = {"uniform", "skewed", "Zipf", "sorted", "nearly constant"};
    return std::string("synthetic, ") + names[static_cast<int>(distribution_)];
  }

  /// Element i, as a fraction of 2^64.
  std::uint64_t bits(std::size_t i) const {
    std::uint64_t random = harness::scramble(salt_ + i);
    switch (distribution_) {
      case Distribution::uniform: break;
      case Distribution::skewed:
        for (std::uint64_t k = 0; k <= salt_ % 3; ++k) random = part_of(random, random);
        break;
      case Distribution::zipf: return harness::scramble(~salt_ + (random >> (40 + random % 24)));
      case Distribution::sorted: return i * step_;
      case Distribution::nearly_constant:
        return random % (64 << salt_ % 8) == 0 ? random : harness::scramble(~salt_);
    }
    return random;
  }

  std::uint64_t below(std::size_t i, std::uint64_t end) const { return part_of(end, bits(i)); }

  /// From 0 to 1.
  template <class T>
  T share(std::size_t i) const {
    return static_cast<T>(static_cast<double>(bits(i) >> 11) * 0x1p-53);
  }

 private:
  std::size_t size_;
  Distribution distribution_;
  std::uint64_t salt_;
  std::uint64_t step_;
};

inline std::int32_t random_below(std::size_t i, std::size_t end) {
  return static_cast<std::int32_t>(part_of(end, harness::scramble(i)));
}

/// -1, 0 or 1: every partial sum is exact in f32.
inline int step_at(std::size_t i) { return random_below(~i, 3) - 1; }

template <class T>
DeviceVec<T> steps(std::size_t n, Device device) {
  return tabulate<T>(n, device, [](std::size_t i) { return static_cast<T>(step_at(i)); });
}

/// Distinct for distinct i, in all the bits of a `Word`: each step can be undone.
template <class Word>
Word shuffled(std::uint64_t i) {
  if constexpr (sizeof(Word) == 8) return static_cast<Word>(harness::scramble(i));
  auto low = static_cast<std::uint32_t>(i);
  low = (low ^ low >> 15) * 0x2c1b3c6dU;
  low = (low ^ low >> 12) * 0x297a2d39U;
  return static_cast<Word>(low ^ low >> 15);
}

}  // namespace kiln::bench
