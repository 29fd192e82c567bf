// Synthetic matrices with no grid behind their rows.
#include <cmath>

#include "bench/synthetic.hpp"
#include "bench/synthetic_rows.hpp"

namespace kiln::bench {
namespace {

using std::int64_t;

/// A numbering, and its inverse.
struct Labels {
  std::vector<int64_t> of_item;
  std::vector<int64_t> item;

  Labels(int64_t count, bool shuffled) : of_item(count), item(count) {
    std::iota(item.begin(), item.end(), 0);
    for (int64_t k = count - 1; shuffled && k > 0; --k)
      std::swap(item[k], item[harness::scramble(k) % (k + 1)]);
    for (int64_t k = 0; k < count; ++k) of_item[item[k]] = k;
  }
};

/// Where the node of a cell lies within it, along one axis.
double place_in_cell(int64_t cell, int axis) {
  return static_cast<double>(harness::scramble(cell) >> 20 * axis & 0xfffff) * 0x1p-20;
}

}  // namespace

CsrMatrix<double> irregular_mesh(double entries, int unknowns, bool shuffled) {
  constexpr double reach = 1.55;  // It takes in 16 nodes.
  const auto side =
      static_cast<int64_t>(std::ceil(std::cbrt(entries / (16 * unknowns * unknowns))));
  const Labels labels(side * side * side, shuffled);
  return matrix_of_rows(
      side * side * side * unknowns, Values::positive_definite, [&](int64_t row, Columns& columns) {
        const int64_t cell = labels.item[row / unknowns];
        const int64_t at[] = {cell % side, cell / side % side, cell / side / side};
        for (int k = 0; k < 125; ++k) {
          const int step[] = {k % 5 - 2, k / 5 % 5 - 2, k / 25 - 2};
          const int64_t other = cell + step[0] + side * (step[1] + side * step[2]);
          double square = 0;
          for (int axis = 0; axis < 3; ++axis) {
            const double distance =
                step[axis] + place_in_cell(other, axis) - place_in_cell(cell, axis);
            const bool inside = at[axis] + step[axis] >= 0 && at[axis] + step[axis] < side;
            square += inside ? distance * distance : reach * reach;
          }
          for (int u = 0; square < reach * reach && u < unknowns; ++u)
            columns.push_back(labels.of_item[other] * unknowns + u);
        }
      });
}

/// The quarters have the Graph500's shares: 57%, 19%, 19% and 5%.
CsrMatrix<double> rmat(double entries) {
  const int scale = std::max(static_cast<int>(std::lround(std::log2(entries / 16))), 1);
  const Labels labels(int64_t{1} << scale, true);
  return matrix_of_rows(int64_t{1} << scale, Values::random, [&](int64_t row, Columns& columns) {
    const int64_t node = labels.item[row];
    double length = entries;
    for (int bit = 0; bit < scale; ++bit) length *= (node >> bit & 1) != 0 ? 0.24 : 0.76;
    for (auto k = static_cast<int64_t>(length + uniform(~node, 0)); k > 0; --k) {
      int64_t other = 0;
      for (int bit = 0; bit < scale; ++bit) {
        const double share = (node >> bit & 1) != 0 ? 0.05 / 0.24 : 0.19 / 0.76;
        other |= int64_t{uniform(node, 64 * k + bit) < share} << bit;
      }
      columns.push_back(labels.of_item[other]);
    }
  });
}

CsrMatrix<double> scattered(double entries, int per_row, int per_column) {
  const double cols = std::ceil(entries / per_column);
  return matrix_of_rows(static_cast<int64_t>(std::ceil(entries / per_row)),
                        static_cast<int64_t>(cols), Values::random,
                        [=](int64_t row, Columns& columns) {
                          for (int k = 0; k < per_row; ++k)
                            columns.push_back(static_cast<int64_t>(cols * uniform(~row, k)));
                        });
}

}  // namespace kiln::bench
