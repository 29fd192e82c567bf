// What the tests of the solvers share.
#pragma once

#include "tests/unit/sparse_support.hpp"

namespace kiln::test {

using enum Preconditioner;
constexpr auto cg = SolveMethod::cg, bicgstab = SolveMethod::bicgstab, gmres = SolveMethod::gmres;
constexpr auto minres = SolveMethod::minres, fgmres = SolveMethod::fgmres;
constexpr SolveMethod methods[] = {cg, bicgstab, gmres, minres, fgmres};

/// For `diffusion`: some, if the method bears an unsymmetric matrix.
inline double wind_for(SolveMethod method) { return method == cg || method == minres ? 0 : 0.3; }

template <class T>
struct Solved : SolveResult {
  std::vector<T> x;
  double true_residual;
};

template <class T = double>
Solved<T> solved(Device device, SolveMethod method, const CsrMatrix<T>& csr,
                 const std::vector<T>& b, const SolveOptions& options,
                 const SparseOptions& layout = {}) {
  const SparseMatrix<T> matrix(csr, layout, device);
  DeviceVec<T> x(b.size(), device);
  const SolveResult result = Solver<T>(method, matrix, options).solve(on(device, b), x);
  CHECK(result.converged == (result.status == SolveStatus::converged));
  CHECK(std::ranges::all_of(x.to_host(), [](T element) { return std::isfinite(element); }));
  return {result, x.to_host(), residual_of(csr, b, x)};
}

template <class T>
void check_convergence(Device device, double rtol) {
  for (const SolveMethod method : methods) {
    const auto csr = diffusion<T>(17, wind_for(method));
    const auto b = noise<T>(csr.rows);
    std::int64_t weaker = 1000;
    for (const Preconditioner preconditioner : {none, jacobi, chebyshev}) {
      CAPTURE(int(method));
      CAPTURE(int(preconditioner));
      const auto result = solved(device, method, csr, b,
                                 {.rtol = rtol, .preconditioner = preconditioner, .history = true});
      CHECK_MESSAGE(result.converged, result.message);
      CHECK(result.true_residual < 1.05 * rtol);
      CHECK(result.residual == doctest::Approx(result.true_residual).scale(0).epsilon(0.05));
      CHECK(result.iterations < std::exchange(weaker, result.iterations));
      REQUIRE(std::ssize(result.history) == result.iterations + 1);
      CHECK(result.history.back() == doctest::Approx(result.residual).scale(0).epsilon(0.1));
      CHECK(result.history.end()[-2] > rtol);
    }
  }
}

}  // namespace kiln::test
