#include <numbers>

#include "tests/unit/model_systems.hpp"

namespace kiln::test {
namespace {

constexpr SolveOptions by_multigrid{.rtol = 1e-8, .preconditioner = multigrid};

/// It must converge.
std::int64_t iterations_for(Device device, const CsrMatrix<double>& csr, SolveMethod method = cg,
                            const SolveOptions& options = by_multigrid) {
  const auto result = solved(device, method, csr, noise<double>(csr.rows), options);
  CHECK_MESSAGE(result.true_residual < 1.05e-8, result.message);
  return result.iterations;
}

std::vector<std::size_t> sizes_of(const Multigrid<double>& multigrid) {
  std::vector<std::size_t> sizes;
  for (const MultigridLevel& level : multigrid.levels())
    sizes.insert(sizes.end(), {level.rows, level.entries});
  return sizes;
}

/// The integrals of products of a line's hat functions or their slopes, by the step between two.
double stiffness(int step) { return step == 0 ? 2 : -1; }
double mass(int step) { return (step == 0 ? 4 : 1) / 6.0; }

/// The conductivity is 1 + `weak` at an angle to the grid, and `weak` across that.
CsrMatrix<double> bilinear_squares(int side, double degrees, double weak) {
  const double c = std::cos(degrees * std::numbers::pi / 180);
  const double s = std::sin(degrees * std::numbers::pi / 180);
  Assembly squares(side * side);
  for (int i = 0; i < side * side; ++i) {
    for (int k = 0; k < 9; ++k) {
      const int dx = k % 3 - 1, dy = k / 3 - 1;
      const int x = i % side + dx, y = i / side + dy;
      if (std::min(x, y) < 0 || std::max(x, y) >= side) continue;
      squares.at(i, x + side * y) += (c * c + weak) * stiffness(dx) * mass(dy) +
                                     (s * s + weak) * mass(dx) * stiffness(dy) -
                                     c * s * dx * dy / 2;
    }
  }
  return squares.csr();
}

/// `along` has the conductivity of each axis.
CsrMatrix<double> trilinear_bricks(int side, std::array<double, 3> along) {
  Assembly bricks(side * side * side);
  for (int i = 0; i < side * side * side; ++i) {
    for (int k = 0; k < 27; ++k) {
      const int step[] = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
      const int to[] = {i % side + step[0], i / side % side + step[1], i / side / side + step[2]};
      if (std::ranges::min(to) < 0 || std::ranges::max(to) >= side) continue;
      for (int axis = 0; axis < 3; ++axis) {
        bricks.at(i, to[0] + side * (to[1] + side * to[2])) += along[axis] * stiffness(step[axis]) *
                                                               mass(step[(axis + 1) % 3]) *
                                                               mass(step[(axis + 2) % 3]);
      }
    }
  }
  return bricks.csr();
}

}  // namespace

DEVICE_TEST("multigrid takes few iterations on diffusion of any size, sign and scale") {
  for (const int side : {2, 9, 24, 96}) CHECK(iterations_for(device, poisson(side).csr()) <= 13);
  for (const double factor : {-1.0, 1e140, -1e-140})
    CHECK(iterations_for(device, poisson(24).csr(factor)) <= 13);
  for (const double contrast : {1e4, 1e-9}) {
    const auto patches = [=](int x, int y, bool) {
      return (x / 8 + y / 8) % 3 == 0 ? contrast : 1;
    };
    CHECK(iterations_for(device, grid(40, true, patches).csr()) <= 18);
  }
  const auto stretched = [](int, int, bool is_along_x) { return is_along_x ? 1 : 1e-3; };
  CHECK(iterations_for(device, grid(40, true, stretched).csr()) <= 13);
  for (const SolveMethod method : methods)
    CHECK(iterations_for(device, diffusion(30, wind_for(method)), method) <= 25);
  const auto single = solved(device, cg, poisson(30).csr<float>(), noise<float>(900),
                             {.rtol = 1e-4, .preconditioner = multigrid});
  CHECK((single.converged && single.iterations <= 7));
}

DEVICE_TEST("multigrid's cycle is symmetric, definite and the same on every run and back end") {
  const auto [frame, motions] = truss(48, 24);
  const auto modes = on(device, motions);
  for (const bool is_truss : {false, true}) {
    const auto csr = is_truss ? frame.csr() : poisson(100).csr();
    SparseMatrix<double> matrix(csr, device);
    const MultigridOptions options{.near_nullspace = is_truss ? Vectors(modes) : Vectors(),
                                   .float_levels = false};
    Multigrid<double> cycle(matrix, options);
    CHECK(cycle.coarsening() == (is_truss ? Coarsening::aggregation : Coarsening::mixed));
    CHECK(cycle.levels().size() >= 3);
    CHECK(cycle.describe().find("levels of f64") != std::string::npos);
    const auto u = noise<double>(csr.rows, 1);
    const auto v = noise<double>(csr.rows, 2);
    const auto dot = [](const auto& x, const auto& y) {
      return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
    };
    CHECK(dot(u, applied(cycle, v)) == doctest::Approx(dot(v, applied(cycle, u))).epsilon(1e-9));
    CHECK(dot(u, applied(cycle, u)) > 0);
    CHECK(is_reproducible([&] {
      Multigrid<double> again(matrix, options);
      return applied(again, u);
    }));
    const SparseMatrix<double> on_cpu(csr, Device::cpu());
    Multigrid<double> twin(on_cpu, options);
    CHECK(sizes_of(cycle) == sizes_of(twin));
    const double wanted = dot(u, applied(twin, v));
    CHECK(dot(u, applied(cycle, v)) == doctest::Approx(wanted).epsilon(1e-7));

    matrix.scale_rows(DeviceVec<double>(csr.rows, 4, device));
    cycle.update();
    CHECK(4 * dot(u, applied(cycle, v)) == doctest::Approx(wanted).epsilon(1e-7));
  }
}

DEVICE_TEST("multigrid keeps to classical coarsening where coefficients are rough or unsymmetric") {
  const auto rough = [](int x, int y, bool) { return std::pow(10.0, scramble(99 * x + y) % 4); };
  for (const auto& csr : {grid(30, true, rough).csr(), diffusion(30, 0.4)}) {
    const SparseMatrix<double> matrix(csr, device);
    CHECK(Multigrid<double>(matrix).coarsening() == Coarsening::classical);
    CHECK(iterations_for(device, csr, gmres) <= 25);
  }
}

DEVICE_TEST(
    "multigrid aggregates trilinear elements, though some of their couplings are positive") {
  const auto csr = trilinear_bricks(22, {1, 1, 0.3});
  const SparseMatrix<double> matrix(csr, device);
  CHECK(Multigrid<double>(matrix).coarsening() == Coarsening::mixed);
  CHECK(iterations_for(device, csr) <= 14);
}

DEVICE_TEST("multigrid follows anisotropy on finite elements, along the grid or nearly so") {
  for (const double degrees : {0, 3, 88})
    CHECK(iterations_for(device, bilinear_squares(80, degrees, 1e-3)) <= 13);
  for (const double degrees : {12, 25, 45})
    CHECK(iterations_for(device, bilinear_squares(80, degrees, 1e-2)) <= 25);
  CHECK(iterations_for(device, trilinear_bricks(22, {1, 0.1, 0.01})) <= 13);
}

DEVICE_TEST("multigrid by aggregation gains from the near null space") {
  const auto [frame, motions] = truss(60, 10);
  const auto modes = on(device, motions);
  SolveOptions options = by_multigrid;
  const std::int64_t without = iterations_for(device, frame.csr(), cg, options);
  options.near_nullspace = modes;
  const std::int64_t with = iterations_for(device, frame.csr(), cg, options);
  CHECK((with <= 32 && 3 * with < 2 * without));

  // Scaled on both sides, diffusion no longer takes the constants to zero.
  Assembly scaled = poisson(40);
  const auto mode = tabulate<double>(1600, [](auto i) { return 1 + scramble(i) % 30; });
  for (std::size_t i = 0; i < mode.size(); ++i) {
    for (auto& [j, value] : scaled.row(i)) value /= mode[i] * mode[j];
  }
  const auto on_device = on(device, mode);
  options.near_nullspace = on_device;
  CHECK(iterations_for(device, scaled.csr(), cg, options) <= 25);

  const SparseMatrix<double> matrix(frame.csr(), device);
  CHECK_ERROR("no whole vectors of 1200",
              Multigrid<double>(matrix, {.near_nullspace = modes.subview(1)}));
  CHECK_ERROR("NaN",
              Multigrid<double>(matrix, {.near_nullspace = DeviceVec<float>(1200, NAN, device)}));
  CHECK_ERROR("block_size is 7", Multigrid<double>(matrix, {.block_size = 7}));
}

DEVICE_TEST("multigrid bears fixed, isolated and constrained unknowns") {
  Assembly fixed = poisson(30);
  for (int i = 0; i < 900; i += 31) fixed.row(i) = {{i, 1.0}};
  for (int i = 900; i < 1000; ++i) fixed.at(i, i) = i;
  CHECK(iterations_for(device, fixed.csr(), bicgstab) <= 10);

  Assembly diagonal(0);
  for (int i = 0; i < 500; ++i) diagonal.at(i, i) = std::pow(10.0, i % 25 - 12);
  CHECK(iterations_for(device, diagonal.csr()) <= 2);
  CHECK(iterations_for(device, saddle(30).csr(), minres) <= 70);
  CHECK(solved(device, cg, CsrMatrix<double>(), {}, by_multigrid).converged);

  Assembly broken = poisson(30);
  broken.at(400, 401) = NAN;
  CHECK(solved(device, cg, broken.csr(), noise<double>(900), by_multigrid).status ==
        SolveStatus::not_finite);
}

DEVICE_TEST("multigrid solves singular systems, of one part or many") {
  Assembly parts = poisson(30, false);
  std::vector<double> b = without_mean(noise<double>(900));
  for (int part = 0; part < 150; ++part) {
    for (int k = 0; k < 4; ++k) parts.connect(b.size() + k, b.size() + k + 1, 0.1 * (1 + k + part));
    for (const double value : without_mean(noise<double>(5, part))) b.push_back(value);
  }
  const auto result = solved(device, cg, parts.csr(), b, by_multigrid);
  CHECK((result.true_residual < 1.05e-8 && result.iterations <= 16));
}

DEVICE_TEST("multigrid bounds its levels on a graph with hubs") {
  constexpr std::size_t nodes = 6000;
  Assembly graph(nodes);
  const auto end = [&](std::size_t k) {
    return std::size_t(nodes * std::pow(scramble(k) * 0x1p-64, 3));
  };
  for (std::size_t k = 0; k < 4 * nodes; ++k) graph.connect(end(2 * k), end(2 * k + 1), 1);
  for (std::size_t i = 0; i < nodes; ++i) graph.at(i, i) += 1e-3;
  const SparseMatrix<double> matrix(graph.csr(), device);
  std::size_t entries = 0;
  for (const MultigridLevel& level : Multigrid<double>(matrix).levels()) entries += level.entries;
  CHECK(entries <= 5 * matrix.nnz());
  CHECK(iterations_for(device, graph.csr()) <= 40);
}

DEVICE_TEST("multigrid follows new values, and coarsens anew when the old levels fail") {
  const auto with = [](double along_x) {
    return grid(40, true, [=](int, int, bool is_along_x) { return is_along_x ? along_x : 1; })
        .csr();
  };
  SparseMatrix<double> matrix(with(1), device);
  Multigrid<double> cycle(matrix);
  Solver<double> solver(cg, matrix, {.rtol = 1e-8}, cycle);
  const auto b = noise<double>(1600);
  const auto solve_with = [&](double along_x) {
    matrix.replace_values(on(device, with(along_x).values));
    DeviceVec<double> x(1600, device);
    const SolveResult result = solver.solve(on(device, b), x);
    CHECK(residual_of(with(along_x), b, x) < 1.05e-8);
    return result.iterations;
  };
  const std::int64_t revision = cycle.revision();
  const std::int64_t first = solve_with(1);
  CHECK((cycle.revision() == revision && !cycle.is_stale()));
  const auto sizes = sizes_of(cycle);
  CHECK(solve_with(1.5) <= first + 3);
  CHECK((cycle.is_stale() && sizes_of(cycle) == sizes));
  CHECK(solve_with(1e-4) <= 3 * first + 4);
  CHECK((!cycle.is_stale() && sizes_of(cycle) != sizes));

  matrix = SparseMatrix<double>(with(1), device);
  CHECK_ERROR("make a new preconditioner", cycle.update());
  CHECK_ERROR("make a new preconditioner", applied(cycle, b));
}

}  // namespace kiln::test
