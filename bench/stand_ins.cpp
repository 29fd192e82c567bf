// Synthetic stand-ins for the fourteen larger matrices of the study. They match the sizes, row
// lengths and bandwidths that the SuiteSparse Matrix Collection publishes, and nothing else of the
// originals. They are frozen: a test holds their checksums, so that no tuning can drift them toward
// a kernel.
#include <cmath>
#include <kiln/error.hpp>
#include <numbers>

#include "bench/synthetic.hpp"
#include "bench/synthetic_rows.hpp"

namespace kiln::bench {
namespace {

using std::int64_t;

struct Published {
  const char* name;
  int64_t rows;
  double entries;
  int64_t shortest;
  int64_t longest;
  double deviation;
  int64_t bandwidth;
  int unknowns;  ///< For each node of a mesh; 0 for a graph or circuit.
  Values values = Values::random;
};

constexpr Published originals[] = {
    {"Cube_Coup_dt0", 2164760, 127206144, 24, 68, 4.47, 31723, 4},
    {"ML_Laplace", 377002, 27689972, 26, 74, 3.52, 2347, 2},
    {"nlpkkt80", 1062400, 28704672, 5, 28, 3.74, 550481, 1},
    {"af_1_k101", 503625, 17550675, 15, 35, 1.26, 859, 5},
    {"PR02R", 161070, 8185136, 1, 92, 19.7, 84250, 7},
    {"cant", 62451, 4007383, 1, 78, 14.06, 275, 3},
    {"olafu", 16146, 1015156, 24, 89, 12.41, 593, 3},
    {"lung2", 109460, 492564, 2, 8, 1.94, 107141, 2},
    {"cop20k_A", 121192, 2624331, 0, 81, 13.79, 121040, 0},
    {"mac_econ_fwd500", 206500, 1273389, 1, 44, 4.44, 2056, 0},
    {"webbase-1M", 1000005, 3105536, 1, 4700, 25.35, 987649, 0},
    {"dc1", 116835, 766396, 1, 114190, 361.5, 116831, 0},
    {"amazon0302", 262111, 1234877, 0, 5, 0.95, 262082, 0, Values::ones},
    {"roadNet-PA", 1090920, 3083796, 0, 9, 1.03, 1089389, 0, Values::ones},
};

/// The number of neighbours of each node: a bell curve, or a power law where the deviation passes
/// the mean, cut to the published range and shifted until the total is right.
std::vector<int64_t> degrees(const Published& original, int64_t unknowns) {
  const int64_t nodes = original.rows / unknowns;
  const double wanted = original.entries / static_cast<double>(unknowns * unknowns);
  const int64_t least = (original.shortest + unknowns - 1) / unknowns;
  const int64_t most = original.longest / unknowns;
  const bool heavy = original.deviation > original.entries / static_cast<double>(original.rows);
  std::vector<double> draws(nodes);
  for (int64_t k = 0; k < nodes; ++k) {
    const double bell =
        std::sqrt(-2 * std::log(uniform(~k, 1))) * std::cos(2 * std::numbers::pi * uniform(~k, 2));
    draws[k] = heavy ? std::pow(uniform(~k, 1), -0.72)
                     : bell * original.deviation / static_cast<double>(unknowns);
  }
  std::vector<int64_t> result(nodes);
  double low = 0;
  double high = 2 * wanted / static_cast<double>(nodes);
  for (int round = 0; round < 24; ++round) {
    const double middle = (low + high) / 2;
    for (int64_t k = 0; k < nodes; ++k)
      result[k] = std::clamp(static_cast<int64_t>(heavy ? draws[k] * middle : draws[k] + middle),
                             least, most);
    result[nodes / 3] = most;
    (static_cast<double>(std::accumulate(result.begin(), result.end(), int64_t{0})) < wanted
         ? low
         : high) = middle;
  }
  return result;
}

/// Offsets to the nodes around one in a three-dimensional grid, nearest first, that span the
/// bandwidth.
std::vector<int64_t> neighbourhood(int64_t reach) {
  const auto line = std::max<int64_t>(7, static_cast<int64_t>(std::sqrt(reach)));
  const int64_t plane = reach - line - 3;
  std::vector<std::pair<int64_t, int64_t>> by_distance;
  for (int64_t k = 0; k < int64_t{7} * 3 * 3; ++k) {
    const int64_t x = k % 7 - 3;
    const int64_t y = k / 7 % 3 - 1;
    const int64_t z = k / 21 - 1;
    by_distance.emplace_back(x * x + y * y + z * z, x + y * line + z * plane);
  }
  std::sort(by_distance.begin(), by_distance.end());
  std::vector<int64_t> offsets(by_distance.size());
  std::transform(by_distance.begin(), by_distance.end(), offsets.begin(),
                 [](const auto& pair) { return pair.second; });
  return offsets;
}

CsrMatrix<double> mesh(const Published& original) {
  const int64_t unknowns = original.unknowns;
  const auto degree = degrees(original, unknowns);
  const auto offsets = neighbourhood(original.bandwidth / unknowns);
  return matrix_of_rows(original.rows, original.values, [&](int64_t row, Columns& columns) {
    const int64_t node = row / unknowns;
    for (const int64_t offset : offsets) {
      if (std::ssize(columns) == degree[node] * unknowns) break;
      for (int64_t u = 0; u < unknowns && node + offset >= 0 && node + offset < std::ssize(degree);
           ++u)
        columns.push_back((node + offset) * unknowns + u);
    }
  });
}

/// Nine columns in ten are near the diagonal; the rest come from anywhere within the bandwidth.
CsrMatrix<double> graph(const Published& original) {
  const auto degree = degrees(original, 1);
  return matrix_of_rows(original.rows, original.values, [&](int64_t row, Columns& columns) {
    const int64_t near = std::max<int64_t>(200, 2 * degree[row]);
    for (std::uint64_t draw = 0; std::ssize(columns) < degree[row];) {
      for (int64_t missing = degree[row] - std::ssize(columns); missing > 0; --missing, draw += 2) {
        const int64_t reach =
            std::min(original.bandwidth, uniform(row, ~draw) < 0.9 ? near : original.rows);
        const int64_t first = std::max<int64_t>(0, row - reach);
        const int64_t span = std::min(original.rows, row + reach + 1) - first;
        columns.push_back(
            first + static_cast<int64_t>(uniform(row, ~draw - 1) * static_cast<double>(span)));
      }
      std::sort(columns.begin(), columns.end());
      columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
    }
  });
}

}  // namespace

std::vector<std::string> stand_in_names() {
  std::vector<std::string> names;
  for (const Published& original : originals) names.push_back(std::string(original.name) + "-like");
  return names;
}

CsrMatrix<double> stand_in(const std::string& name) {
  std::string known;
  for (const Published& original : originals) {
    if (name == std::string(original.name) + "-like")
      return original.unknowns > 0 ? mesh(original) : graph(original);
    known += std::string(" ") + original.name;
  }
  throw Error("there is no such stand-in; there is a NAME-like for:" + known);
}

}  // namespace kiln::bench
