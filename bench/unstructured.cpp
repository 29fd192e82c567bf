// Synthetic matrices with no grid behind their rows.
#include <bit>
#include <cmath>
#include <ranges>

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
double place_in_cell(std::uint64_t bits, int axis) {
  return static_cast<double>(bits >> 20 * axis & 0xfffff) * 0x1p-20;
}

}  // namespace

CsrMatrix<double> irregular_mesh(double entries, const Mesh& mesh) {
  const bool is_flat = mesh.dimensions == 2;
  const int unknowns = mesh.unknowns;
  const double neighbours =
      std::ceil((is_flat ? 3.1 : 4.2) * std::pow(mesh.reach, mesh.dimensions));
  const double wanted = entries / (neighbours * unknowns * unknowns);
  const auto side =
      static_cast<int64_t>(std::ceil(is_flat ? std::sqrt(wanted) : std::cbrt(wanted)));
  const int64_t sides[] = {side, side, is_flat ? 1 : side};
  const Labels labels(side * side * sides[2], mesh.shuffled);
  const auto list = [&](int64_t row, Columns& columns) {
    const int64_t cell = labels.item[row / unknowns];
    const int64_t at[] = {cell % side, cell / side % side, cell / side / side};
    const std::uint64_t own = harness::scramble(mesh.salt + cell);
    const double reach = mesh.reach * (1 + mesh.spread * (2 * uniform(own, 0) - 1));
    const auto cells = static_cast<int64_t>(std::ceil(reach));
    const auto around = [&](int axis) {
      return std::views::iota(std::max<int64_t>(at[axis] - cells, 0),
                              std::min(at[axis] + cells + 1, sides[axis]));
    };
    for (const int64_t z : around(2)) {
      for (const int64_t y : around(1)) {
        for (const int64_t x : around(0)) {
          const int64_t there[] = {x, y, z};
          const int64_t other = x + side * (y + side * z);
          const std::uint64_t bits = harness::scramble(mesh.salt + other);
          double square = 0;
          for (int axis = 0; axis < mesh.dimensions; ++axis) {
            const double distance = static_cast<double>(there[axis] - at[axis]) +
                                    place_in_cell(bits, axis) - place_in_cell(own, axis);
            square += distance * distance;
          }
          for (int u = 0; square < reach * reach && u < unknowns; ++u)
            columns.push_back(labels.of_item[other] * unknowns + u);
        }
      }
    }
  };
  return matrix_of_rows(std::ssize(labels.item) * unknowns, Values::positive_definite, list);
}

CsrMatrix<double> rmat(double entries, const Rmat& graph) {
  const int scale = std::max(static_cast<int>(std::lround(std::log2(entries / graph.degree))), 1);
  const Labels labels(int64_t{1} << scale, true);
  const double light = 1 - graph.heavy;
  // Out of 256: how often an entry in either half of the rows is in the second half of the columns.
  const double shares[] = {256 * 0.79 * light / graph.heavy, 256 * 0.21};
  const auto list = [&](int64_t row, Columns& columns) {
    const int64_t node = labels.item[row];
    const int lower = std::popcount(std::uint64_t(node));
    const double length = entries * std::pow(light, lower) * std::pow(graph.heavy, scale - lower);
    const std::uint64_t stream = harness::scramble(graph.salt + node);
    for (auto k = static_cast<int64_t>(length + uniform(stream, 0)); k > 0; --k) {
      int64_t other = 0;
      std::uint64_t bits = 0;
      for (int bit = 0; bit < scale; ++bit, bits >>= 8) {
        if (bit % 8 == 0) bits = harness::scramble(stream + 64 * k + bit);
        other |= int64_t{static_cast<double>(bits & 255) < shares[node >> bit & 1]} << bit;
      }
      columns.push_back(labels.of_item[other]);
    }
  };
  return matrix_of_rows(int64_t{1} << scale, graph.weighted ? Values::random : Values::ones, list);
}

CsrMatrix<double> scattered(double entries, int per_row, double per_column, std::uint64_t salt) {
  const double cols = std::ceil(entries / per_column);
  return matrix_of_rows(static_cast<int64_t>(std::ceil(entries / per_row)),
                        static_cast<int64_t>(cols), Values::random,
                        [=](int64_t row, Columns& columns) {
                          for (int k = 0; k < per_row; ++k)
                            columns.push_back(static_cast<int64_t>(cols * uniform(salt + ~row, k)));
                        });
}

}  // namespace kiln::bench
