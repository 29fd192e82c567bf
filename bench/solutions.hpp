// How the solutions of two solvers are compared.
#pragma once

#include <cmath>
#include <vector>

namespace kiln::bench {

/// After so few, rounding has not yet parted two runs of one method.
constexpr int compared_iterations = 6;

/// Two squared norms, which add up over the parts of a vector.
struct Distance {
  double off = 0;
  double whole = 0;

  double relative() const { return off == 0 ? 0 : std::sqrt(off / whole); }
};

/// `found` may be the shorter; only its places can be off.
inline Distance distance_of(const std::vector<double>& found, const std::vector<double>& wanted) {
  Distance distance;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    distance.off += i < found.size() ? std::pow(found[i] - wanted[i], 2) : 0;
    distance.whole += std::pow(wanted[i], 2);
  }
  return distance;
}

}  // namespace kiln::bench
