// What a solve that fails gives back, and what it reports.
#include <sys/resource.h>

#include <array>
#include <numeric>

#include "tests/unit/solver_support.hpp"

namespace kiln::test {
namespace {

/// A Laplacian on a square with no fixed node: constants are in its null space.
CsrMatrix<double> neumann(int side) {
  CsrMatrix<double> csr = diffusion(side);
  for (std::size_t r = 0; r < csr.rows; ++r) {
    const auto [first, end] = std::pair(csr.row_offsets[r], csr.row_offsets[r + 1]);
    for (auto e = first; e < end; ++e)
      csr.values[e] = std::size_t(csr.columns[e]) == r ? double(end - first - 1) : -1;
  }
  return csr;
}

template <class T = double>
CsrMatrix<T> tridiagonal(std::size_t n, T below, T middle, T above) {
  CsrMatrix<T> csr = make<T>(
      n, n, [&](auto r) { return r == 0 || r == n - 1 ? 2 : 3; },
      [](auto r, auto k) { return r + k - (r > 0); });
  csr.values =
      tabulate<T>(csr.nnz(), [&](auto e) { return std::array{middle, above, below}[e % 3]; });
  return csr;
}

}  // namespace

DEVICE_TEST("solvers that diverge give about their best iterate") {
  const CsrMatrix<double> csr = neumann(40);
  std::vector<double> b = noise<double>(csr.rows);
  const double mean = std::accumulate(b.begin(), b.end(), 0.0) / double(b.size());
  for (double& element : b) element += 1e-8 - mean;
  for (const SolveMethod method : {cg, bicgstab}) {
    for (const bool one_reduction : {false, true}) {
      for (const std::int64_t most : {400, 10'000}) {
        const auto result = solved(device, method, csr, b,
                                   {.rtol = 1e-10,
                                    .max_iterations = most,
                                    .history = true,
                                    .one_reduction = one_reduction});
        CHECK(!result);
        CHECK(result.true_residual < 1e-7);
        CHECK(result.residual == doctest::Approx(result.true_residual).scale(0).epsilon(1e-3));
      }
    }
  }
}

DEVICE_TEST("solvers never give a worse x than the first guess, unless the last is asked for") {
  const auto csr = tridiagonal(500, -1.0, 2.0, -1.0);
  const std::vector<double> b(csr.rows, 1);
  const auto guess = solved(device, cg, csr, b, {.max_iterations = 5});
  CHECK((guess.status == SolveStatus::max_iterations && guess.iterations == 5));
  CHECK((guess.residual == 1 && guess.x == std::vector<double>(csr.rows)));
  const auto last = solved(device, cg, csr, b, {.max_iterations = 5, .keep_last = true});
  CHECK((last.true_residual > 15 && last.x[0] > 0));
}

DEVICE_TEST("solvers name an unsymmetric matrix as CG's trouble, and stop early") {
  const auto csr = tridiagonal(2000, -1.5, 2.0, -0.5);
  const std::vector<double> b(csr.rows, 1);
  for (const std::int64_t most : {10, 10'000}) {
    for (const bool one_reduction : {false, true}) {
      const auto result =
          solved(device, cg, csr, b, {.max_iterations = most, .one_reduction = one_reduction});
      CHECK(result.status == SolveStatus::unsymmetric);
      CHECK(std::string(result.message).find("not symmetric") != std::string::npos);
      CHECK((result.iterations < 200 && result.true_residual <= 1));
    }
  }
}

DEVICE_TEST("solvers let CG go on where the asymmetry is rounding, or in rows that it never sees") {
  // Its residual stays above the first for hundreds of iterations.
  CsrMatrix<double> csr = tridiagonal(1000, -1.0, 2.0, -1 - 1e-9);
  std::vector<double> b(csr.rows, 1);
  CHECK(solved(device, cg, csr, b, {.rtol = 1e-3}).converged);
  csr = tridiagonal(1000, -1.0, 2.0, -1.0);
  csr.values[0] = 1;
  csr.values[1] = b[0] = 0;
  CHECK(solved(device, cg, csr, b, {}).converged);
}

DEVICE_TEST("solvers in f32 report the true residual") {
  const auto csr = tridiagonal(60, -1.1F, 2.2F, -1.1F);
  const auto b = tabulate<float>(csr.rows, [](auto i) { return 1 + 0.01 * double(i); });
  for (const SolveMethod method : methods) {
    const auto result = solved(device, method, csr, b, {.rtol = 1e-5, .restart = 60});
    CHECK(result.residual == doctest::Approx(result.true_residual).scale(0).epsilon(1e-4));
    CHECK(result.converged == (result.true_residual <= 1e-5));
  }
}

DEVICE_TEST("solvers find a NaN in the matrix where there is nothing to solve") {
  const CsrMatrix<double> csr{2, 2, {0, 1, 2}, {0, 1}, {1, NAN}};
  for (const SolveMethod method : methods) {
    CHECK(solved(device, method, csr, {0, 0}, {}).status == SolveStatus::not_finite);
    CHECK(solved(device, method, csr, {1, 1}, {.rtol = 1}).status == SolveStatus::not_finite);
  }
}

DEVICE_TEST("solvers give GMRES memory as its cycle goes on") {
  const auto peak = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss << 10;
  };
  const auto before = peak();
  const auto wide = tridiagonal(1 << 21, -0.01, 1.0, -0.02);  // 16,384 vectors would take 256 GiB.
  const auto small = tridiagonal(6, -1.0, 3.0, -0.5);
  for (const auto* csr : {&small, device == Device::cpu() ? &small : &wide})
    CHECK(solved(device, gmres, *csr, noise<double>(csr->rows), {.restart = 1 << 14}).converged);
  CHECK(peak() - before < 1L << 30);

  // Without a restart, GMRES ends within as many iterations as there are rows.
  const auto slow = tridiagonal(300, -1.2, 2.0, -0.8);
  const auto result =
      solved(device, gmres, slow, noise<double>(slow.rows), {.rtol = 1e-9, .restart = 1000});
  CHECK((result.true_residual < 1e-9 && result.iterations > 200 && result.iterations <= 300));
}

}  // namespace kiln::test
