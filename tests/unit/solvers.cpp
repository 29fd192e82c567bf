// tests/python/test_solve.py compares the counts of iterations with SciPy's.
#include "tests/unit/solver_support.hpp"

namespace kiln::test {
namespace {

void check_counts(Device device) {
  const auto csr = diffusion(12);
  const auto b = noise<double>(csr.rows);
  for (const SolveMethod method : methods) {
    const auto all = solved(device, method, csr, b, {.rtol = 1e-12, .restart = 5, .history = true});
    for (const int most : {0, 1, 5, 7, 17}) {
      const auto some =
          solved(device, method, csr, b,
                 {.rtol = 0, .max_iterations = most, .restart = 5, .keep_last = true});
      CHECK((some.status == SolveStatus::max_iterations && some.iterations == most));
      CHECK(some.true_residual == doctest::Approx(all.history[most]).scale(0).epsilon(1e-8));
    }
  }
}

}  // namespace

DEVICE_TEST("CG with one reduction takes the steps of CG") {
  const auto csr = diffusion(17);
  const auto b = noise<double>(csr.rows);
  for (const Preconditioner preconditioner : {none, jacobi, chebyshev}) {
    SolveOptions options{.rtol = 1e-9, .preconditioner = preconditioner, .history = true};
    const auto plain = solved(device, cg, csr, b, options);
    options.one_reduction = true;
    const auto result = solved(device, cg, csr, b, options);
    CHECK(result.true_residual < 1.05e-9);
    CHECK(std::abs(result.iterations - plain.iterations) <= 1);
    CHECK(result.history.at(7) == doctest::Approx(plain.history.at(7)).scale(0).epsilon(1e-9));
  }
  const SolveOptions options{.rtol = 1e-4, .one_reduction = true};
  CHECK(solved(device, cg, diffusion<float>(17), noise<float>(b.size()), options).converged);
  const CsrMatrix<double> saddle{2, 2, {0, 1, 2}, {0, 1}, {1, -2}};
  CHECK(solved(device, cg, saddle, {1, 1}, options).status == SolveStatus::indefinite);
}

DEVICE_TEST(
    "solvers converge with every preconditioner, and stop at the first iteration that has") {
  check_convergence<double>(device, 1e-9);
  check_convergence<float>(device, 1e-4);
}

DEVICE_TEST("solvers take exactly the iterations that they may") { check_counts(device); }

DEVICE_TEST("solvers do not depend on the scale of b, and leave a solution alone") {
  const auto csr = diffusion<float>(9);
  const SparseMatrix<float> matrix(csr, device);
  const auto b = noise<float>(csr.rows);
  for (const SolveMethod method : methods) {
    const auto plain = solved(device, method, csr, b, {.rtol = 1e-4});
    for (const float scale : {0x1p100F, 0x1p-100F}) {
      const auto times = [&](const auto& v) {
        return tabulate<float>(v.size(), [&](auto i) { return scale * v[i]; });
      };
      const auto scaled = solved(device, method, csr, times(b), {.rtol = 1e-4});
      CHECK((scaled.iterations == plain.iterations && scaled.x == times(plain.x)));
    }
    for (const double scale : {1e300, 1e-300})
      CHECK(solved(device, method, diffusion(9), std::vector(csr.rows, scale), {}).true_residual <
            1e-5);

    Solver<float> solver(method, matrix, {.rtol = 1e-4});
    auto x = on(device, plain.x);
    const SolveResult again = solver.solve(on(device, b), x);
    CHECK((again.converged && again.iterations == 0 && x.to_host() == plain.x));
    const SolveResult zero = solver.solve(DeviceVec<float>(csr.rows, device), x);
    CHECK((zero.converged && zero.residual == 0 && x.to_host() == std::vector<float>(csr.rows)));
  }
}

DEVICE_TEST("solvers report what stops them, and keep x finite") {
  using enum SolveStatus;
  const auto status = [&](SolveMethod method, const CsrMatrix<double>& csr,
                          const std::vector<double>& b, const SolveOptions& options = {}) {
    return solved(device, method, csr, b, options).status;
  };
  const CsrMatrix<double> swap{2, 2, {0, 1, 2}, {1, 0}, {1, 1}};
  const CsrMatrix<double> saddle{3, 3, {0, 1, 2, 3}, {0, 1, 2}, {5, 1, -2}};
  const CsrMatrix<double> singular{2, 2, {0, 1, 1}, {0}, {2}};
  CHECK(status(cg, swap, {1, 0}) == indefinite);
  CHECK(status(cg, saddle, {1, 1, 1}) == indefinite);
  CHECK(status(cg, {2, 2, {0, 1, 2}, {0, 1}, {-1, -3}}, {1, 1}) == converged);
  CHECK(status(bicgstab, swap, {1, 0}) == breakdown);
  CHECK(status(gmres, swap, {1, 0}) == converged);
  CHECK(status(gmres, swap, {1, 0}, {.restart = 1}) == stagnated);
  CHECK(status(gmres, singular, {0, 1}) == breakdown);
  for (const SolveMethod method : methods) {
    CAPTURE(int(method));
    CHECK(status(method, singular, {1, 1}) != converged);
    CHECK(status(method, singular, {1, 0}) == converged);
    CHECK(status(method, {0, 0, {0}, {}, {}}, {}) == converged);
    CHECK(status(method, swap, {1, 1}, {.preconditioner = jacobi}) == converged);
    CHECK(status(method, swap, {1, 0}, {.preconditioner = chebyshev}) == zero_diagonal);
    CHECK(status(method, swap, {1, NAN}) == not_finite);
    CHECK(status(method, swap, {INFINITY, 1}) == not_finite);
    CHECK(status(method, {1, 1, {0, 1}, {0}, {NAN}}, {1}) == not_finite);
    CHECK(status(method, {1, 1, {0, 1}, {0}, {1e-10}}, {1e300}) == not_finite);
    const auto finest =
        solved(device, method, diffusion<float>(9), noise<float>(81), {.rtol = 1e-12});
    CHECK((finest.status == stagnated && finest.true_residual < 2e-6));
  }
}

DEVICE_TEST("solvers take the caller's operator and preconditioner") {
  const auto csr = diffusion(15);
  const SparseMatrix<double> matrix(csr, device);
  const auto host = noise<double>(csr.rows);
  const auto b = on(device, host);
  const auto diagonal = matrix.diagonal();
  const auto multiply = [&](Queue& queue, View<const double> x, View<double> y) {
    spmv(queue, matrix, x, y);
  };
  const auto divide = [&](Queue& queue, View<const double> r, View<double> z) {
    (r / diagonal).collect_into(queue, z);
  };
  const auto check = [&](SolveMethod method, auto solve) {
    DeviceVec<double> x(csr.rows, device);
    const SolveResult result = solve(x);
    CHECK(result.iterations ==
          solved(device, method, csr, host, {.preconditioner = jacobi}).iterations);
    CHECK(residual_of(csr, host, x) < 1e-5);
  };
  check(cg, [&](auto& x) { return kiln::cg(multiply, b, x, {}, divide); });
  check(bicgstab, [&](auto& x) { return kiln::bicgstab(multiply, b, x, {}, divide); });
  check(gmres, [&](auto& x) { return kiln::gmres(matrix, b, x, {}, divide); });

  DeviceVec<double> x(csr.rows, device);
  CHECK_ERROR("read the entries", kiln::cg(multiply, b, x, {.preconditioner = jacobi}));
  CHECK_ERROR("give one", kiln::cg(matrix, b, x, {.preconditioner = jacobi}, divide));
}

DEVICE_TEST("a Solver follows its matrix's values, and says when the matrix is gone") {
  auto csr = diffusion(11);
  const auto b = noise<double>(csr.rows);
  for (const SolveMethod method : methods) {
    SparseMatrix<double> first(csr, device);
    Solver<double> solver(method, first, {.preconditioner = jacobi});
    auto matrix = std::make_optional(std::move(first));
    DeviceVec<double> x(csr.rows, device);
    for (int step = 0; step < 2; ++step) {
      for (double& value : csr.values) value *= value > 0 ? 1.5 : 1;
      matrix->replace_values(on(device, csr.values));
      CHECK(solver.solve(on(device, b), x).iterations > 0);
      CHECK(residual_of(csr, b, x) < 1e-5);
    }
    CHECK_ERROR("'b' has 120 elements", solver.solve(x.subview(1), x));
    CHECK_ERROR("overlaps", solver.solve(x, x));
    CHECK_ERROR("rtol is", Solver<double>(method, *matrix, {.rtol = NAN}));
    matrix.reset();
    CHECK_ERROR("make a new Solver", solver.solve(on(device, b), x));
  }
  const SparseMatrix<double> wide({1, 2, {0, 0}, {}, {}}, device);
  CHECK_ERROR("square matrix", Solver<double>(cg, wide));
}

DEVICE_TEST("solvers give the same bits on every run and thread count") {
  const auto csr = diffusion(130);
  for (const SolveMethod method : methods)
    CHECK(is_reproducible([&] {
      return solved(device, method, csr, noise<double>(csr.rows),
                    {.max_iterations = 4, .keep_last = true})
          .x;
    }));
}

}  // namespace kiln::test
