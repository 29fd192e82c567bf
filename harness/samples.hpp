// The seeded inputs of a row: 64 sample elements, repeated in a scattered order to reach any
// length.
#pragma once

#include <map>

#include "harness/case.hpp"

namespace kiln::harness {

constexpr std::size_t sample_count = 64;

/// Of one parameter.
struct Sample {
  struct Entry {
    std::size_t column;  ///< To be taken modulo the number of columns.
    reference::Value value;
  };

  std::vector<reference::Value> values;
  std::vector<std::vector<Entry>> rows;
  std::map<std::uint64_t, reference::Value> table;
};

struct Samples {
  std::vector<Sample> parameters;
  bool strays = false;      ///< None were found on which the row gathers in range.
  bool is_endless = false;  ///< On these its loops would take too long.
};

/// Those on which the row's reference says the most: finite results, indices in range, and about
/// half of the elements kept.
const Samples& samples_of(const Kernel& kernel);

/// How many elements a vector has in a launch of length n.
std::size_t length_of(const Kernel& kernel, const Parameter& parameter, std::size_t n);
/// And how many columns a matrix has.
std::size_t columns_for(const Kernel& kernel, std::size_t n);

bool folds_columns(const Kernel& kernel);

/// For a launch of length n: a width that divides it, and offsets with segments of many lengths,
/// empty ones among them.
std::int64_t width_for(std::size_t n);
std::vector<std::int64_t> offsets_for(std::size_t n);

/// Which sample stands at position i of n. Later samples first appear later, so that an extreme is
/// not always near the start.
inline std::size_t sample_at(std::size_t i, std::size_t n) {
  constexpr std::size_t at_first = 8;
  if (n <= sample_count) return i;
  return (scramble(i) >> 32) * (at_first + (sample_count + 1 - at_first) * i / n) >> 32;
}

/// A vector that is searched has its samples in order.
inline std::size_t sample_of(const Parameter& parameter, std::size_t i, std::size_t n) {
  return parameter.searched ? i * sample_count / n : sample_at(i, n);
}

}  // namespace kiln::harness
