#include "bench/synthetic.hpp"

#include <cmath>
#include <kiln/error.hpp>

#include "bench/settings.hpp"
#include "bench/synthetic_rows.hpp"

namespace kiln::bench {

using std::int64_t;

CsrMatrix<double> cube(double entries, int unknowns, bool faces_only, RowRange range) {
  const double edge = std::cbrt(entries / (unknowns * unknowns * (faces_only ? 7 : 27)));
  const auto side = static_cast<int64_t>(
      std::ceil(edge + (faces_only ? 0.3 : 0.67)));  // Boundary nodes have fewer neighbours.
  const int64_t rows = side * side * side * unknowns;
  return matrix_of_rows(
      rows, rows, Values::positive_definite,
      [=](int64_t row, Columns& columns) {
        const int64_t node = row / unknowns;
        const int64_t at[] = {node % side, node / side % side, node / side / side};
        for (int k = 0; k < 27; ++k) {
          const int step[] = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
          bool inside =
              !faces_only || std::abs(step[0]) + std::abs(step[1]) + std::abs(step[2]) <= 1;
          for (int axis = 0; axis < 3; ++axis)
            inside &= at[axis] + step[axis] >= 0 && at[axis] + step[axis] < side;
          for (int u = 0; inside && u < unknowns; ++u)
            columns.push_back((node + step[0] + side * (step[1] + side * step[2])) * unknowns + u);
        }
      },
      range);
}

CsrMatrix<double> road(double entries, double streets) {
  const auto side = static_cast<int64_t>(std::ceil(std::sqrt(entries / (4 * streets))));
  return matrix_of_rows(side * side, Values::random, [=](int64_t row, Columns& columns) {
    for (const int64_t other : {row - side, row - 1, row + 1, row + side}) {
      if (uniform(~std::min(row, other), std::max(row, other)) < streets) columns.push_back(other);
    }
  });
}

namespace {

/// Row lengths and the popularity of columns both have a heavy tail.
CsrMatrix<double> power_law(double entries) {
  const double rows = std::ceil(entries / 8);
  return matrix_of_rows(
      static_cast<int64_t>(rows), Values::random, [=](int64_t row, Columns& columns) {
        const auto length =
            static_cast<int64_t>(std::min(rows / 4, 2.2 * std::pow(uniform(~row, 0), -0.77)));
        for (int64_t k = 0; k < length; ++k)
          columns.push_back(static_cast<int64_t>(rows * std::pow(uniform(~row, k + 1), 2)));
      });
}

std::pair<std::string, double> kind_and_entries(const std::string& name, int times) {
  const std::size_t colon = name.find(':');
  const double entries =
      colon == std::string::npos ? 4e6 : static_cast<double>(parse_size(name.substr(colon + 1)));
  if (entries * times > 5e9) throw Error("a synthetic matrix has at most 5e9 entries");
  return {name.substr(0, colon), entries * times};
}

}  // namespace

CsrMatrix<double> synthetic_rows(const std::string& name, RowRange range, int times) {
  const auto [kind, entries] = kind_and_entries(name, times);
  if (kind != "fem" && kind != "stencil")
    throw Error("only fem and stencil are made in parts; write any other with `kiln-bench write`");
  return cube(entries, kind == "fem" ? 3 : 1, kind == "stencil", range);
}

CsrMatrix<double> synthetic_matrix(const std::string& name) {
  if (name.ends_with("-like")) return stand_in(name);
  const auto [kind, entries] = kind_and_entries(name, 1);
  if (kind == "fem" || kind == "stencil") return synthetic_rows(name, {}, 1);
  if (kind == "road") return road(entries);
  if (kind == "powerlaw") return power_law(entries);
  if (kind == "mesh") return irregular_mesh(entries, {});
  if (kind == "shuffled-mesh") return irregular_mesh(entries, {.shuffled = true});
  if (kind == "block-mesh") return irregular_mesh(entries, {.unknowns = 3});
  if (kind == "rmat") return rmat(entries, {});
  if (kind == "wide") return scattered(entries, 600, 4);
  if (kind == "tall") return scattered(entries, 4, 600);
  throw Error(
      "there is no such synthetic matrix; use fem, stencil, road, powerlaw, mesh, shuffled-mesh, "
      "block-mesh, rmat, wide or tall (with a size, as in "
      "fem:1e8), NAME-like, or stand-ins");
}

}  // namespace kiln::bench
