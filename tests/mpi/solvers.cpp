#include "tests/mpi/support.hpp"
#include "tests/unit/solver_support.hpp"

namespace kiln::test {
namespace {

/// Solves on all ranks and, by itself, on each. Returns both results.
template <class T>
std::pair<SolveResult, SolveResult> solve_both(SolveMethod method,
                                               const mpi::SparseMatrix<T>& matrix,
                                               const CsrMatrix<T>& csr, const SolveOptions& options,
                                               double tolerance) {
  CAPTURE(int(method));
  CAPTURE(int(options.preconditioner));
  const Device device = matrix.device();
  const std::vector<T> b = noise<T>(csr.rows);
  const auto share = on(device, slice(b, matrix.first_row(), matrix.local_rows()));
  DeviceVec<T> x(share.size(), device);
  const SolveResult result = mpi::Solver<T>(method, matrix, options).solve(share, x);
  CHECK(is_same_on_all(result.iterations));
  CHECK(is_same_on_all(result.residual));

  const auto whole = on(Device::cpu(), whole_of(matrix, x));
  CHECK(result.residual == doctest::Approx(residual_of(csr, b, whole)).epsilon(tolerance));
  const SparseMatrix<T> alone(csr, Device::cpu());
  DeviceVec<T> expected(b.size(), Device::cpu());
  const SolveResult one = Solver<T>(method, alone, options).solve(on(Device::cpu(), b), expected);
  const DeviceVec<T> off = (whole - expected).collect();
  CHECK(std::sqrt(dot(off, off)) <= tolerance * std::sqrt(dot(expected, expected)));
  CHECK(result.status == one.status);
  return {result, one};
}

template <class T>
void check_methods(Device device, double rtol) {
  for (const auto& [method, one_reduction] : {std::pair(cg, false),
                                              {cg, true},
                                              {minres, false},
                                              {bicgstab, false},
                                              {gmres, false},
                                              {fgmres, false}}) {
    const auto csr = diffusion<T>(9, method == cg || method == minres ? 0 : 0.3);
    const auto matrix = split(csr, device);
    for (const Preconditioner preconditioner : {none, jacobi, chebyshev}) {
      const SolveOptions options{.rtol = rtol,
                                 .preconditioner = preconditioner,
                                 .history = true,
                                 .one_reduction = one_reduction};
      const auto [result, one] = solve_both(method, matrix, csr, options, 100 * rtol);
      CHECK(result.converged);
      CHECK(std::abs(result.iterations - one.iterations) <= 2 + one.iterations / 4);
      CHECK(result.history.at(2) == doctest::Approx(one.history.at(2)).scale(0).epsilon(10 * rtol));
    }
  }
}

}  // namespace

DEVICE_TEST("solvers agree with one process") {
  check_methods<double>(device, 1e-9);
  check_methods<float>(device, 1e-4);
}

DEVICE_TEST("real matrices have the solutions of one process") {
  std::filesystem::path folder;
  for (const auto& row : shared_rows("matrices/index.csv", folder)) {
    if (!row[0].starts_with("suite/")) continue;
    CAPTURE(row[0]);
    const auto csr = read_matrix_market<double>(folder / row[0]);
    const auto matrix =
        mpi::read_matrix_market<double>(MPI_COMM_WORLD, folder / row[0], {}, device);
    solve_both(gmres, matrix, csr, {.rtol = 0, .max_iterations = 4}, 1e-6);
    const SolveOptions options{.rtol = 1e-9, .preconditioner = jacobi};
    if (row[0].starts_with("suite/FEM_3D") || row[0].starts_with("suite/cage4")) {
      for (const SolveMethod method : {bicgstab, gmres})
        CHECK(solve_both(method, matrix, csr, options, 1e-6).first.converged);
    }
    // On a GPU that ranks share, its thousands of iterations would each wait for a time slice.
    const int most = device == Device::cpu() ? 10'000 : 20;
    if (row[6] == "symmetric")
      solve_both(cg, matrix, csr, {.rtol = 1e-6, .max_iterations = most, .preconditioner = jacobi},
                 1e-4);
  }
}

DEVICE_TEST("all ranks get the status that one rank causes") {
  auto csr = diffusion(3);
  csr.values.back() = 0;
  const auto matrix = split(csr, device);
  DeviceVec<double> b(matrix.local_rows(), 1.0, device);
  DeviceVec<double> x(matrix.local_rows(), device);
  CHECK(mpi::gmres(matrix, b, x, {.preconditioner = chebyshev}).status ==
        SolveStatus::zero_diagonal);
  b.fill(world().is_last() ? NAN : 0);
  CHECK(mpi::bicgstab(matrix, b, x).status == SolveStatus::not_finite);
  b.fill(world().is_last() ? 1 : 0);
  CHECK(mpi::gmres(matrix, b, x).converged);
}

DEVICE_TEST("a solver keeps its matrix, repeats its bits, and takes a preconditioner that talks") {
  const auto csr = diffusion(8);
  const auto matrix = split(csr, device);
  const auto multiply = [&](Queue& queue, View<const double> r, View<double> z) {
    mpi::spmv(queue, matrix, r, z);
  };
  mpi::Solver<double> solver(cg, split(diffusion(8), device), {.rtol = 1e-3}, multiply);
  const DeviceVec<double> b(matrix.local_rows(), 1.0, device);
  DeviceVec<double> x(b.size(), device);
  CHECK(solver.solve(b, x).converged);
  const std::vector<double> first = x.to_host();
  x.fill(0);
  solver.solve(b, x);
  CHECK(same_bits(first, x.to_host()));
}

DEVICE_TEST("ILU, LU and block Jacobi work on each rank's block, and follow its new values") {
  for (const Preconditioner preconditioner : {ilu, lu, block_jacobi}) {
    auto matrix = split(diffusion(16), device);
    mpi::Solver<double> solver(gmres, matrix, {.rtol = 1e-9, .preconditioner = preconditioner});
    const auto csr = diffusion(16, 0.6);
    matrix.replace_values(on(device, own_rows(csr).values));
    const auto b = noise<double>(csr.rows);
    const auto share = on(device, slice(b, matrix.first_row(), matrix.local_rows()));
    DeviceVec<double> x(share.size(), device);
    const std::int64_t plain = mpi::gmres(matrix, share, x, {.rtol = 1e-9}).iterations;
    x.fill(0);
    CHECK(2 * solver.solve(share, x).iterations < plain);
    CHECK(residual_of(csr, b, on(Device::cpu(), whole_of(matrix, x))) < 1.05e-9);
  }
}

DEVICE_TEST("Jacobi's stand-in for a zero on the diagonal counts every entry of the border") {
  auto csr = diffusion(2);
  csr.values.front() = csr.values.back() = 0;
  const auto [result, one] =
      solve_both(gmres, split(csr, device), csr,
                 {.rtol = 0, .max_iterations = 2, .preconditioner = jacobi}, 1e-9);
  CHECK(result.residual == doctest::Approx(one.residual).epsilon(1e-9));
}

DEVICE_TEST("a solver takes an operator of the caller's, and multigrid of another matrix") {
  const auto csr = diffusion(20);
  const auto matrix = split(csr, device);
  mpi::Multigrid<double> cycle(split(diffusion(20, 0.01), device));
  const auto multiply = [&](Queue& queue, View<const double> x, View<double> y) {
    mpi::spmv(queue, matrix, x, y);
  };
  const auto b = noise<double>(csr.rows);
  const auto share = on(device, slice(b, matrix.first_row(), matrix.local_rows()));
  DeviceVec<double> x(share.size(), device);
  CHECK(mpi::fgmres(MPI_COMM_WORLD, multiply, share, x, {.rtol = 1e-9}, cycle).iterations <= 25);
  CHECK(residual_of(csr, b, on(Device::cpu(), whole_of(matrix, x))) < 1.05e-9);
  CHECK_ERROR("pass a preconditioner of your own",
              mpi::cg(MPI_COMM_WORLD, multiply, share, x, {.preconditioner = multigrid}));
}

TEST_CASE("one_reduction has one") {
  const auto diagonal = [](std::size_t r, std::size_t /*k*/) { return r; };
  auto csr = make(200, 200, [](std::size_t /*r*/) { return 1; }, diagonal);
  for (double& value : csr.values) value = std::abs(value) + 0.01;
  const auto matrix = split(csr, Device::cpu());
  const auto messages = [](const auto& work) {
    take_sent();
    work();
    std::size_t count = 0;
    for (const Sent& sent : take_sent()) count += sent.messages;
    return count;
  };
  const std::size_t each = messages([] { (void)mpi::all_reduce<Fold::sum>(MPI_COMM_WORLD, 1); });
  for (const bool one_reduction : {false, true}) {
    const auto of_solve = [&](int most) {
      const DeviceVec<double> b(matrix.local_rows(), 1.0, Device::cpu());
      DeviceVec<double> x(b.size(), Device::cpu());
      return messages([&] {
        mpi::cg(matrix, b, x, {.rtol = 0, .max_iterations = most, .one_reduction = one_reduction});
      });
    };
    CHECK(of_solve(15) - of_solve(5) == (one_reduction ? 10 : 20) * each);
  }
}

}  // namespace kiln::test
