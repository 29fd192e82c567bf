#include "tests/mpi/support.hpp"
#include "tests/unit/model_systems.hpp"

namespace kiln::test {
namespace {

struct Both {
  SolveResult split, alone;
};

/// By `solve`, on all ranks and in one process. The true residual must be small.
template <class T>
Both chosen(Device device, const CsrMatrix<T>& csr, const std::vector<T>& b, double rtol = 1e-8) {
  const auto matrix = split(csr, device);
  DeviceVec<T> x(matrix.local_rows(), device);
  const auto share = on(device, slice(b, matrix.first_row(), x.size()));
  const SolveResult result = mpi::solve(matrix, share, x, {.rtol = rtol});
  CHECK(residual_of(csr, b, on(Device::cpu(), whole_of(matrix, x))) < 1.05 * rtol);
  CHECK(is_same_on_all(result.iterations));
  DeviceVec<T> expected(b.size(), device);
  const SolveResult alone =
      solve(SparseMatrix<T>(csr, device), on(device, b), expected, {.rtol = rtol});
  const auto findings = [](const std::string& choice) {
    return choice.substr(0, choice.find(';'));
  };
  CHECK(findings(result.choice) == findings(alone.choice));
  return {result, alone};
}

}  // namespace

DEVICE_TEST("solve chooses as one process does") {
  const auto rough = [](int x, int y, bool) { return std::pow(10.0, scramble(99 * x + y) % 4); };
  for (const auto& csr : {poisson(9).csr(), poisson(100).csr(), grid(70, true, rough).csr(),
                          diffusion(40, 0.4), saddle(30).csr()}) {
    const auto [result, alone] = chosen(device, csr, noise<double>(csr.rows));
    CHECK((result.method == alone.method && result.preconditioner == alone.preconditioner));
    CHECK(result.iterations <= 2 + 1.1 * alone.iterations);
  }
  chosen(device, poisson(30).csr<float>(), noise<float>(900), 1e-4);
}

DEVICE_TEST("solve scales rows, and finds a null space, across ranks") {
  Assembly penalised(diffusion(20, 0.3));
  for (int i = 0; i < 400; i += 37) penalised.at(i, i) = 1e12;
  CHECK(chosen(device, penalised.csr(), noise<double>(400)).split.choice.find("rows were scaled") !=
        std::string::npos);

  const auto floating = poisson(20, false).csr();
  chosen(device, floating, without_mean(noise<double>(400)));
  const auto matrix = split(floating, device);
  const DeviceVec<double> ones(matrix.local_rows(), 1.0, device);
  DeviceVec<double> x(ones.size(), device);
  CHECK_ERROR("there is no solution", mpi::solve(matrix, ones, x));

  const auto b = on(device, slice(noise<double>(400), matrix.first_row(), x.size()));
  CHECK(mpi::minres(matrix, b, x, {.rtol = 1e-9, .nullspace = ones}).converged);
  const std::vector<double> whole = whole_of(matrix, x);
  CHECK(std::abs(std::reduce(whole.begin(), whole.end())) < 1e-9);
}

DEVICE_TEST("solve sees an asymmetry between two ranks whose blocks are alike") {
  Assembly a(8 * world().size);
  for (int i = 0; i < 8 * world().size; ++i) a.at(i, i) = 3;
  for (int i = 0; i < 8 && world().size > 1; ++i) a.at(i + 8, i) = -(a.at(i, i + 8) = 1);
  const mpi::SparseMatrix<double> matrix(MPI_COMM_WORLD, rows_of(a.csr(), 8 * world().rank, 8), {},
                                         device);
  DeviceVec<double> x(8, device);
  const SolveResult result = mpi::solve(matrix, DeviceVec<double>(8, 1.0, device), x);
  CHECK((result.choice.find("not symmetric") != std::string::npos) == (world().size > 1));
}

DEVICE_TEST("all ranks leave LU out if one rank's block is singular") {
  Assembly a(diffusion(6, 0.3));
  a.row(35) = {{0, 1.0}};
  const auto matrix = split(a.csr(), device);
  const DeviceVec<double> b(matrix.local_rows(), 1.0, device);
  DeviceVec<double> x(b.size(), device);
  if (world().size > 1)
    CHECK_ERROR("was left out: LU met a pivot of zero",
                mpi::solve(matrix, b, x, {.preconditioner = lu}));
  CHECK(mpi::solve(matrix, b, x).converged);
}

}  // namespace kiln::test
