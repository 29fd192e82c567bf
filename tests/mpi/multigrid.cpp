// Multigrid across ranks, against that of one process. The shares are uneven, cut through nodes,
// and leave some ranks empty.
#include "tests/mpi/support.hpp"
#include "tests/unit/model_systems.hpp"

namespace kiln::test {
namespace {

struct Problem {
  const char* name;
  CsrMatrix<double> csr;
  std::vector<double> modes{};
  Coarsening coarsening = Coarsening::automatic;
  int node_size = 1;
};

/// The same problem with its nodes in a random order, so that most neighbours are ghosts.
Problem shuffled(Problem problem) {
  const std::size_t size = problem.node_size;
  const std::size_t rows = problem.csr.rows;
  auto order = tabulate<std::size_t>(rows / size, std::identity());
  std::ranges::sort(order, {}, [](std::size_t node) { return scramble(node); });
  const auto moved = [&](std::size_t i) { return order[i / size] * size + i % size; };
  Assembly old(problem.csr);
  Assembly a(rows);
  const std::vector<double> modes = problem.modes;
  const std::size_t count = modes.size() / rows;
  for (std::size_t i = 0; i < rows; ++i) {
    for (const auto& [j, value] : old.row(i)) a.at(moved(i), moved(j)) = value;
    std::copy_n(modes.begin() + i * count, count, problem.modes.begin() + moved(i) * count);
  }
  problem.csr = a.csr();
  return problem;
}

std::vector<Problem> problems() {
  const auto rough = [](int x, int y, bool) { return std::pow(10.0, scramble(99 * x + y) % 4); };
  const auto [frame, motions] = truss(71, 31);
  Assembly scaled = poisson(40);
  const auto mode = tabulate<double>(1600, [](auto i) { return 1 + scramble(i) % 30; });
  for (std::size_t i = 0; i < mode.size(); ++i) {
    for (auto& [j, value] : scaled.row(i)) value /= mode[i] * mode[j];
  }
  Assembly windy = poisson(40);
  for (int i = 0; i + 1 < 1600; ++i) {
    if (windy.row(i).contains(i + 1)) windy.at(i, i + 1) *= 0.7;
  }
  Assembly fixed = poisson(30);
  for (int i = 0; i < 900; i += 31) fixed.row(i) = {{i, 1.0}};
  return {{"uniform", poisson(110).csr()},
          {"aggregated", poisson(50).csr(), {}, Coarsening::aggregation},
          {"rough", grid(70, true, rough).csr()},
          {"windy", windy.csr()},
          {"fixed", fixed.csr()},
          {"saddle", saddle(30).csr()},
          {"scaled", scaled.csr(), mode},
          {"truss", frame.csr(), motions, Coarsening::automatic, 2},
          {"truss without modes", frame.csr(), {}, Coarsening::automatic, 2}};
}

std::vector<std::size_t> sizes_of(const Multigrid<double>& multigrid) {
  std::vector<std::size_t> sizes;
  for (const MultigridLevel& level : multigrid.levels())
    sizes.insert(sizes.end(), {level.rows, level.entries});
  return sizes;
}

void check_same_cycle(Multigrid<double>& split, const mpi::SparseMatrix<double>& matrix,
                      Multigrid<double>& whole, double tolerance) {
  const std::vector<double> r = noise<double>(matrix.rows());
  const auto own = applied(split, slice(r, matrix.first_row(), matrix.local_rows()));
  CHECK(is_near(whole_of(matrix, on(Device::cpu(), own)), applied(whole, r), tolerance));
}

void check_against_one_process(const Problem& problem, Device device, bool float_levels) {
  CAPTURE(std::string(problem.name));
  auto matrix = split(problem.csr, device);
  const std::size_t count = problem.modes.size() / problem.csr.rows;
  const auto all_modes = on(Device::cpu(), problem.modes);
  const auto own_modes =
      on(device, slice(problem.modes, matrix.first_row() * count, matrix.local_rows() * count));
  MultigridOptions options{own_modes, problem.coarsening, 0, float_levels};
  mpi::Multigrid<double> cycle(matrix, options);
  SparseMatrix<double> whole(problem.csr, Device::cpu());
  options.near_nullspace = all_modes;
  Multigrid<double> wanted(whole, options);
  CHECK(cycle.coarsening() == wanted.coarsening());
  CHECK(sizes_of(cycle) == sizes_of(wanted));
  const double tolerance = float_levels ? 1e-3 : 1e-8;
  check_same_cycle(cycle, matrix, wanted, tolerance);

  CsrMatrix<double> stiffer = problem.csr;
  for (std::size_t i = 0; i < stiffer.rows; ++i) {
    for (auto e = stiffer.row_offsets[i]; e < stiffer.row_offsets[i + 1]; ++e)
      stiffer.values[e] *= std::size_t(stiffer.columns[e]) == i ? 3.1 : 3;
  }
  matrix.replace_values(on(device, own_rows(stiffer).values));
  whole.replace_values(on(Device::cpu(), stiffer.values));
  cycle.update();
  wanted.update();
  CHECK(cycle.is_stale() == wanted.is_stale());
  check_same_cycle(cycle, matrix, wanted, tolerance);
}

}  // namespace

DEVICE_TEST("multigrid has the levels and the cycle of one process, in any order of rows") {
  for (const Problem& problem : problems()) {
    check_against_one_process(problem, device, true);
    check_against_one_process(shuffled(problem), device, false);
  }
}

DEVICE_TEST("multigrid's coarse levels move to fewer ranks, and count what they send") {
  const auto matrix = split(poisson(110).csr(), device);
  mpi::Multigrid<double> cycle(matrix,
                               {.coarsening = Coarsening::classical, .float_levels = false});
  const std::vector<MultigridLevel> levels = cycle.levels();
  CHECK(levels.front().ranks ==
        mpi::all_reduce<Fold::sum>(MPI_COMM_WORLD, int(matrix.local_rows() > 0)));
  CHECK(levels.back().ranks == 1);
  CHECK(std::ranges::is_sorted(levels, std::greater(), &MultigridLevel::ranks));
  CHECK((cycle.describe().find("messages") != std::string::npos) == (world().size > 1));

  const auto sent_by = [](const auto& work) {
    take_sent();
    work();
    Sent all;
    for (const Sent& sent : take_sent())
      all = {all.messages + sent.messages, all.bytes + sent.bytes};
    return all;
  };
  const Sent agreement = sent_by([] { (void)mpi::all_reduce<Fold::any>(MPI_COMM_WORLD, true); });
  const Sent own = sent_by([&] { applied(cycle, std::vector<double>(matrix.local_rows(), 1)); });
  const auto [messages, bytes] = mpi::all_reduce<Fold::max, Fold::max>(
      MPI_COMM_WORLD, own.messages - agreement.messages, own.bytes - agreement.messages);
  Sent counted;
  for (const MultigridLevel& level : levels)
    counted = {counted.messages + level.messages, counted.bytes + level.bytes};
  // Another rank may be the busiest on each level.
  CHECK((messages <= counted.messages && 2 * messages >= counted.messages));
  CHECK((bytes <= counted.bytes && 2 * bytes >= counted.bytes));
}

DEVICE_TEST("multigrid solves a system of fewer rows than ranks, or of none") {
  for (const int side : {0, 1, 2, 8}) {
    const auto csr = side > 1 ? poisson(side).csr() : diffusion(side);
    const auto matrix = split(csr, device);
    const DeviceVec<double> b(matrix.local_rows(), 1.0, device);
    DeviceVec<double> x(b.size(), device);
    const SolveResult result = mpi::cg(matrix, b, x, {.rtol = 1e-10, .preconditioner = multigrid});
    CHECK((result.converged && result.iterations <= 1));
  }
}

DEVICE_TEST("a solver with multigrid follows new values, and coarsens anew on all ranks") {
  const auto with = [](double along_x) {
    return grid(40, true, [=](int, int, bool is_along_x) { return is_along_x ? along_x : 1; })
        .csr<float>();
  };
  auto matrix = split(with(1), device);
  mpi::Solver<float> solver(cg, matrix, {.rtol = 1e-4, .preconditioner = multigrid});
  const auto b = noise<float>(1600);
  for (const double along_x : {1.0, 1.5, 1e-3}) {
    matrix.replace_values(on(Device::cpu(), own_rows(with(along_x)).values));
    DeviceVec<float> x(matrix.local_rows(), device);
    const auto share = on(device, slice(b, matrix.first_row(), x.size()));
    CHECK(solver.solve(share, x).iterations <= 25);
    CHECK(residual_of(with(along_x), b, on(Device::cpu(), whole_of(matrix, x))) < 1.05e-4);
  }
}

DEVICE_TEST("ranks must agree on multigrid's options and on the count of its modes") {
  if (world().size == 1) return;
  const auto matrix = split(poisson(12).csr(), device);
  const bool errs = world().is_last();
  const DeviceVec<double> modes(matrix.local_rows() * (errs ? 1 : 2), 1.0, device);
  CHECK_ERROR("has 1 vectors, but 2 on another rank",
              mpi::Multigrid<double>(matrix, {.near_nullspace = modes}));
  CHECK_ERROR("same on all ranks", mpi::Multigrid<double>(matrix, {.float_levels = errs}));
  mpi::Multigrid<double> cycle(matrix);
  CHECK_ERROR("'r' has", applied(cycle, std::vector<double>(matrix.local_rows() + errs)));
}

}  // namespace kiln::test
