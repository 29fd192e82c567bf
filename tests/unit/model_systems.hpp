// Small synthetic systems of the kinds that preconditioners are made for.
#pragma once

#include <map>
#include <numeric>

#include "tests/unit/solver_support.hpp"

namespace kiln::test {

/// A square matrix, entry by entry.
class Assembly {
 public:
  explicit Assembly(std::size_t size) : rows_(size) {}
  explicit Assembly(const CsrMatrix<double>& csr) : rows_(csr.rows) {
    for (std::size_t i = 0; i < csr.rows; ++i) {
      for (auto e = csr.row_offsets[i]; e < csr.row_offsets[i + 1]; ++e)
        at(i, csr.columns[e]) = csr.values[e];
    }
  }

  double& at(std::size_t i, std::size_t j) {
    rows_.resize(std::max({rows_.size(), i + 1, j + 1}));
    return rows_[i][int(j)];
  }
  std::map<int, double>& row(std::size_t i) { return rows_[i]; }
  void connect(std::size_t i, std::size_t j, double weight) {
    at(i, i) += weight;
    at(j, j) += weight;
    at(i, j) -= weight;
    at(j, i) -= weight;
  }

  template <class T = double>
  CsrMatrix<T> csr(double factor = 1) const {
    CsrMatrix<T> made{rows_.size(), rows_.size(), {0}, {}, {}};
    for (const auto& row : rows_) {
      for (const auto& [column, value] : row) {
        made.columns.push_back(column);
        made.values.push_back(T(factor * value));
      }
      made.row_offsets.push_back(std::ssize(made.columns));
    }
    return made;
  }

 private:
  std::vector<std::map<int, double>> rows_;
};

/// Diffusion on a square grid, with `conductivity(x, y, is_along_x)` on each edge.
template <class Conductivity>
Assembly grid(int side, bool has_walls, Conductivity conductivity) {
  Assembly a(side * side);
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const int i = y * side + x;
      if (x + 1 < side) a.connect(i, i + 1, conductivity(x, y, true));
      if (y + 1 < side) a.connect(i, i + side, conductivity(x, y, false));
      if (has_walls) a.at(i, i) += (x % (side - 1) == 0) + (y % (side - 1) == 0);
    }
  }
  return a;
}

inline Assembly poisson(int side, bool has_walls = true) {
  return grid(side, has_walls, [](int, int, bool) { return 1.0; });
}

/// A plane truss of triangles, held at one side, and the three motions of a rigid body.
inline std::pair<Assembly, std::vector<double>> truss(int length, int width) {
  Assembly a(2 * length * width);
  std::vector<double> modes;
  for (int node = 0; node < length * width; ++node) {
    const int x = node / width;
    const int y = node % width;
    modes.insert(modes.end(), {1, 0, -double(y), 0, 1, double(x)});
    for (const std::array<int, 2> bar : {std::array{1, 0}, {0, 1}, {1, 1}}) {
      if (x + bar[0] >= length || y + bar[1] >= width) continue;
      const int other = node + bar[0] * width + bar[1];
      for (int k = 0; k < 4; ++k) {
        for (const auto& [i, j] : {std::pair(node, other), {other, node}}) {
          a.at(2 * i + k / 2, 2 * i + k % 2) += bar[k / 2] * bar[k % 2];
          a.at(2 * i + k / 2, 2 * j + k % 2) -= bar[k / 2] * bar[k % 2];
        }
      }
    }
    for (int k = 0; k < 2 && x == 0; ++k) a.at(2 * node + k, 2 * node + k) += 1;
  }
  return {a, modes};
}

/// Diffusion, with the difference of some pairs of neighbours held by multipliers.
inline Assembly saddle(int side) {
  Assembly a = poisson(side);
  for (int i = 0, constraint = side * side; i + 1 < side * side; i += 7, ++constraint) {
    a.at(constraint, i) = a.at(i, constraint) = 1;
    a.at(constraint, i + 1) = a.at(i + 1, constraint) = -1;
  }
  return a;
}

template <class T>
std::vector<T> applied(Operator<T>& preconditioner, const std::vector<T>& r) {
  Queue queue(preconditioner.device());
  DeviceVec<T> z(r.size(), T(NAN), queue.device());
  preconditioner.apply(queue, on(queue.device(), r), z);
  return z.to_host();
}

inline std::vector<double> without_mean(std::vector<double> values) {
  const double mean = std::reduce(values.begin(), values.end()) / double(values.size());
  for (double& value : values) value -= mean;
  return values;
}

}  // namespace kiln::test
