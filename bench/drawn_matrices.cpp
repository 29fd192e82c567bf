// Synthetic matrices of many kinds, with random parameters.

#include <numbers>

#include "bench/matrices.hpp"
#include "bench/synthetic_rows.hpp"
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

using std::int64_t;

int64_t whole(double count) { return static_cast<int64_t>(std::ceil(count)); }

Input mesh(Draw& draw, double entries) {
  Mesh mesh{.dimensions = draw.chance(0.6) ? 3 : 2};
  mesh.unknowns = draw.one_of({1, 1, 1, 1, 2, 3, 3, 4, 6, 10});
  mesh.reach = draw.between(1.1, mesh.unknowns == 1 ? 2.4 : 1.7);
  mesh.spread = draw.chance(0.3) ? draw.between(0, 0.5) : 0;
  mesh.shuffled = draw.chance(0.25);
  mesh.salt = draw.bits();
  return {formatted("{}{}-D mesh of {}", mesh.shuffled ? "shuffled " : "", mesh.dimensions,
                    mesh.unknowns),
          irregular_mesh(entries, mesh)};
}

/// Half of them have constant coefficients.
Input stencil(Draw& draw, double entries) {
  const int unknowns = draw.one_of({1, 1, 1, 2, 3, 5});
  Input input{formatted("stencil of {}", unknowns), cube(entries, unknowns, draw.chance(0.6))};
  if (draw.chance(0.5)) {
    for (double& value : input.csr.values) value = std::floor(value);
  }
  return input;
}

Input roads(Draw& draw, double entries) { return {"roads", road(entries, draw.between(0.5, 0.9))}; }

Input social(Draw& draw, double entries) {
  return {"R-MAT", rmat(entries, {.degree = draw.scale(4, 48),
                                  .heavy = draw.between(0.64, 0.8),
                                  .weighted = draw.chance(0.5),
                                  .salt = draw.bits()})};
}

/// [H H; H 0], for a planar mesh H.
Input kkt(Draw& draw, double entries) {
  const CsrMatrix<double> h = irregular_mesh(
      entries / 3, {.dimensions = 2, .reach = draw.between(1.2, 2.5), .salt = draw.bits()});
  const auto n = static_cast<int64_t>(h.rows);
  return {"KKT", matrix_of_rows(2 * n, Values::random, [&](int64_t row, Columns& columns) {
            for (int64_t shift = 0; shift <= (row < n ? n : 0); shift += n) {
              for (auto e = h.row_offsets[row % n]; e < h.row_offsets[row % n + 1]; ++e)
                columns.push_back(h.columns[e] + shift);
            }
          })};
}

/// The constraints of a linear program, wide or tall; or a square with no structure at all.
Input unstructured(Draw& draw, double entries) {
  const auto few = static_cast<int>(draw.count(2, 16));
  const auto many = static_cast<int>(draw.count(50, 2000));
  const std::uint64_t salt = draw.bits();
  switch (draw.below(3)) {
    case 0: return {"wide", scattered(entries, many, few, salt)};
    case 1: return {"tall", scattered(entries, few, many, salt)};
    default: return {"uniform", scattered(entries, few, few, salt)};
  }
}

/// The weights of a neural network, of which a share is kept.
Input pruned_layer(Draw& draw, double entries) {
  const double kept = draw.scale(0.02, 0.3);
  const int64_t cols = whole(std::sqrt(entries / kept) * draw.scale(0.5, 2));
  const std::uint64_t salt = draw.bits();
  const double log_of_miss = std::log1p(-kept);
  const auto list = [=](int64_t row, Columns& columns) {
    for (int64_t c = -1; c < cols; columns.push_back(c))
      c += whole(std::log(uniform(salt + row, c)) / log_of_miss);
  };
  return {"pruned layer",
          matrix_of_rows(whole(entries / kept) / cols + 1, cols, Values::random, list)};
}

/// A Hamiltonian: each state is coupled to those in which two unlike neighbours have swapped.
Input spin_chain(Draw& draw, double entries) {
  const int spins = static_cast<int>(std::log2(entries / 8));
  const Values values = draw.chance(0.5) ? Values::stars : Values::random;
  return {"spin chain",
          matrix_of_rows(int64_t{1} << spins, values, [=](int64_t state, Columns& columns) {
            columns.push_back(state);
            for (int s = 0; s + 1 < spins; ++s) {
              if (((state ^ state >> 1) >> s & 1) != 0) columns.push_back(state ^ int64_t{3} << s);
            }
          })};
}

/// A row holds the pixels that a ray crosses.
Input tomography(Draw& draw, double entries) {
  const double angles_per_side = draw.scale(0.3, 1.5);
  const int64_t side = whole(std::cbrt(entries / (0.8 * angles_per_side)));
  const auto width = static_cast<double>(side);
  const int64_t angles = whole(width * angles_per_side);
  const auto list = [=](int64_t ray, Columns& columns) {
    const std::div_t at = std::div(int(ray), int(side));
    const double angle = std::numbers::pi * at.quot / static_cast<double>(angles);
    const double across = at.rem - width / 2;
    const double cos = std::cos(angle);
    const double sin = std::sin(angle);
    for (int64_t step = -side; step < side; ++step) {
      const double x = width / 2 + across * cos - static_cast<double>(step) * sin;
      const double y = width / 2 + across * sin + static_cast<double>(step) * cos;
      if (x >= 0 && x < width && y >= 0 && y < width)
        columns.push_back(static_cast<int64_t>(x) * side + static_cast<int64_t>(y));
    }
  };
  return {"tomography", matrix_of_rows(angles * side, side * side, Values::random, list)};
}

/// Below `count`. Item k is as popular as 1 / k, and lies anywhere.
int64_t popular(int64_t count, double chance) {
  const auto rank = static_cast<std::uint64_t>(std::pow(static_cast<double>(count), chance));
  return static_cast<int64_t>(part_of(count, harness::scramble(rank)));
}

/// A Pareto distribution of this mean, cut off at `most`.
int64_t heavy_tailed(double mean, double tail, int64_t most, double chance) {
  return std::min(most, std::lround(mean * (1 - tail) * std::pow(chance, -tail)));
}

Input ratings(Draw& draw, double entries) {
  const double per_user = draw.scale(15, 200);
  const int64_t users = whole(1.3 * entries / per_user);
  const int64_t items = 200 + whole(static_cast<double>(users) * draw.scale(0.05, 1));
  const std::uint64_t salt = draw.bits();
  return {"ratings", matrix_of_rows(users, items, Values::stars, [=](int64_t user, Columns& rated) {
            for (int64_t k = heavy_tailed(per_user, 0.6, items, uniform(salt + user, 0)); k > 0;
                 --k)
              rated.push_back(popular(items, uniform(salt + user, k)));
          })};
}

/// Most links stay near their page. Some pages have very many.
Input web(Draw& draw, double entries) {
  const double degree = draw.scale(3, 30);
  const double tail = draw.between(0.5, 0.85);
  const double local = draw.between(0.6, 0.95);
  const double site = draw.scale(10, 1000);
  const std::uint64_t salt = draw.bits();
  const int64_t pages = whole(1.2 * entries / degree);
  const auto list = [=](int64_t page, Columns& links) {
    const int64_t length = heavy_tailed(degree, tail, pages / 4, uniform(salt + page, 0));
    const double width = site + static_cast<double>(length);
    for (int64_t k = 1; k <= length; ++k) {
      const double chance = uniform(salt + page, k);
      links.push_back(chance < local ? page + whole(width * std::tan(3.1 * (chance / local - 0.5)))
                                     : popular(pages, (chance - local) / (1 - local)));
    }
  };
  return {"web", matrix_of_rows(pages, draw.chance(0.5) ? Values::ones : Values::random, list)};
}

/// Short local rows, and a few power rails that each touch a large share of the nodes.
Input circuit(Draw& draw, double entries) {
  const double wires = draw.between(2, 8);
  const double reach = draw.scale(10, 2000);
  const auto rails = static_cast<int64_t>(draw.count(1, 20));
  const int64_t stride = rails * static_cast<int64_t>(draw.count(2, 10));
  const std::uint64_t salt = draw.bits();
  const int64_t nodes = whole(entries / (wires + 1.5));
  const int64_t spacing = nodes / rails;
  const auto list = [=](int64_t node, Columns& columns) {
    columns.push_back(node);
    for (int64_t k = whole(2 * wires * uniform(salt + node, 0) - 0.5); k > 0; --k)
      columns.push_back(node + whole(reach * std::log(1 / uniform(salt + node, k) - 1)));
    if (node % stride < rails) columns.push_back(node % stride * spacing);
    if (node % spacing != 0 || node / spacing >= rails) return;
    for (int64_t other = node / spacing; other < nodes; other += stride) columns.push_back(other);
  };
  return {"circuit", matrix_of_rows(nodes, Values::random, list)};
}

/// Smoothed aggregation's prolongation; or a coarse level, with long rows of uneven length.
Input multigrid(Draw& draw, double entries) {
  if (draw.chance(0.5)) {
    return {"coarse level",
            irregular_mesh(entries,
                           {.reach = draw.between(2, 4.5), .spread = 0.3, .salt = draw.bits()})};
  }
  const auto aggregate = static_cast<int64_t>(draw.count(4, 30));
  const CsrMatrix<double> fine = irregular_mesh(2 * entries, {.salt = draw.bits()});
  const auto rows = static_cast<int64_t>(fine.rows);
  const auto list = [&](int64_t row, Columns& columns) {
    for (auto e = fine.row_offsets[row]; e < fine.row_offsets[row + 1]; ++e)
      columns.push_back(fine.columns[e] / aggregate);
  };
  return {"prolongation", matrix_of_rows(rows, rows / aggregate + 1, Values::random, list)};
}

}  // namespace

Input draw_matrix(Draw& draw) {
  const auto entries = static_cast<double>(draw.size());
  const auto make = draw.one_of({mesh, mesh, mesh, mesh, stencil, roads, social, kkt, unstructured,
                                 unstructured, pruned_layer, spin_chain, tomography, ratings, web,
                                 circuit, multigrid, multigrid});
  Input input = make(draw, std::max(entries, 1000.0));
  input.name.insert(0, "synthetic, ");
  return input;
}

}  // namespace kiln::bench
