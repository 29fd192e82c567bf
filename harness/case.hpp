// What the generator knows about a row's results: 64 sample elements, and what Python computed for
// them.
#pragma once

#include <kiln/kernel.hpp>
#include <limits>
#include <vector>

namespace kiln::harness {

constexpr std::size_t sample_count = 64;
constexpr double anything = std::numeric_limits<double>::infinity();

/// At which lengths the samples still say what to expect, relative to `sample_count`.
enum class Lengths : std::uint8_t { any, at_least, at_most, exact };

/// How an operand's expected value follows from the samples' terms.
enum class Rule : std::uint8_t {
  none,       ///< It is only read.
  element,    ///< Each element is its sample's term.
  index,      ///< Each element is its position.
  exclusive,  ///< A scan of the terms.
  inclusive,
  total,  ///< A reduction of the terms.
  final,  ///< One value, known only for the samples in their own order.
};

/// Values are given as their bits. A matrix is a list of row, column, value; a table one of key,
/// value.
struct Column {
  std::vector<std::uint64_t> given;
  std::vector<std::uint64_t> expected;
  std::vector<double> slack;
  Rule rule = Rule::none;
  Fold fold = Fold::sum;
};

struct Case {
  const char* kernel;  ///< The first of the siblings that share it.
  Lengths lengths;
  bool faults;  ///< A gather is out of range, so the wait must throw.
  std::vector<std::uint64_t> keep;
  std::vector<Column> columns;  ///< One for each parameter.

  bool covers(std::size_t n) const {
    return (n >= sample_count || lengths == Lengths::any || lengths == Lengths::at_most) &&
           (n <= sample_count || lengths == Lengths::any || lengths == Lengths::at_least);
  }
};

bool add_cases(const Registry& registry, std::vector<Case> cases);

/// The tables whose cases are linked into this program.
std::vector<const Registry*> tables();

/// Null for sort and hash kernels, which the standard library judges.
const Case* case_of(const Kernel& kernel);

/// A stateless random number: the same for the same argument.
inline std::uint64_t scramble(std::uint64_t x) {
  x = (x + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 31) * 0x94d049bb133111eb;
  return x ^ x >> 29;
}

/// Which sample stands at position i: first each in turn, then at random.
inline std::size_t sample_at(std::size_t i) { return i < sample_count ? i : scramble(i) >> 58; }

}  // namespace kiln::harness
