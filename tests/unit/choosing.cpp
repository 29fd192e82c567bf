// kiln::solve.
#include "tests/unit/model_systems.hpp"

namespace kiln::test {
namespace {

/// It must find the x that b was made from.
SolveResult check_solution(Device device, const CsrMatrix<double>& csr, double error = 1e-4) {
  const auto wanted = noise<double>(csr.rows, 5);
  const SparseMatrix<double> matrix(csr, device);
  DeviceVec<double> x(csr.rows, device);
  const SolveResult result = solve(matrix, spmv(matrix, on(device, wanted)), x, {.rtol = 1e-10});
  CAPTURE(result.choice);
  CHECK((result.converged && result.residual <= 1e-10));
  const auto found = x.to_host();
  CHECK(std::ranges::equal(found, wanted,
                           [=](double a, double b) { return std::abs(a - b) < error; }));
  return result;
}

}  // namespace

DEVICE_TEST("solve takes the method that suits the matrix, and says so") {
  const SolveResult easy = check_solution(device, diffusion(30));
  CHECK((easy.method == cg && easy.preconditioner == jacobi));
  CHECK(easy.choice.starts_with("the matrix is symmetric; cg with jacobi converged after"));
  CHECK(check_solution(device, diffusion(30, 0.4)).method == bicgstab);
  CHECK(check_solution(device, saddle(12).csr()).method == minres);

  Assembly line(0);
  for (int i = 0; i < 20'000; ++i) line.connect(i, i + 1, 1);
  line.at(0, 0) += 1;
  const SparseMatrix<double> matrix(line.csr(), device);
  DeviceVec<double> x(matrix.rows(), device);
  const SolveResult hard =
      solve(matrix, DeviceVec<double>(x.size(), 1, device), x, {.rtol = 1e-6, .history = true});
  CAPTURE(hard.choice);
  CHECK((hard.preconditioner == multigrid && hard.iterations < 300));
  CHECK(std::ssize(hard.history) == hard.iterations + 1);
}

DEVICE_TEST("solve is not misled by rows of very different sizes") {
  Assembly penalised = poisson(20);
  for (int i = 0; i < 20; ++i) penalised.at(i, i) = 1e30;
  check_solution(device, penalised.csr());

  Assembly scaled = poisson(20);
  for (int i = 0; i < 400; ++i) {
    for (auto& [j, value] : scaled.row(i)) value *= std::pow(-10.0, int(scramble(i) % 25) - 12);
  }
  CHECK(check_solution(device, scaled.csr()).choice.find("rows were scaled") != std::string::npos);
}

DEVICE_TEST("solve goes on to other ways when one fails") {
  Assembly shifted = poisson(20);
  for (int i = 0; i < 400; ++i) shifted.at(i, i) -= 1.234;
  CHECK(check_solution(device, shifted.csr()).method != cg);

  // Restarted methods gain nothing on a long cycle.
  Assembly cycle(0);
  for (int i = 0; i < 2000; ++i) cycle.at(i, (i + 1) % 2000) = 1 + i % 3;
  CHECK(check_solution(device, cycle.csr()).preconditioner == lu);
}

DEVICE_TEST("solve throws unless it has a solution") {
  const auto attempt = [&]<class T>(const CsrMatrix<T>& csr, const std::vector<T>& b,
                                    const SolveOptions& options = {}) {
    DeviceVec<T> x(csr.cols, 1, device);
    const SolveResult result = solve(SparseMatrix<T>(csr, device), on(device, b), x, options);
    CHECK(result.converged);
    return x.to_host();
  };
  const auto floating = poisson(10, false).csr();
  const auto b = without_mean(noise<double>(100));
  CHECK(residual_of(floating, b, on(device, attempt(floating, b))) < 1e-5);
  CHECK(attempt(floating, std::vector(100, 0.0)) == std::vector(100, 0.0));
  CHECK(attempt(CsrMatrix<double>(), {}).empty());
  CHECK(attempt(CsrMatrix<float>{1, 1, {0, 1}, {0}, {4}}, {2}) == std::vector{0.5F});
  for (const double size : {1e300, 1e-300})
    CHECK(attempt(CsrMatrix<double>{1, 1, {0, 1}, {0}, {1}}, {size})[0] / size ==
          doctest::Approx(1));

  CHECK_ERROR("lies in its null space", attempt(floating, std::vector(100, 1.0)));
  CHECK_ERROR("NaN", attempt(floating, std::vector(100, double(NAN))));
  CHECK_ERROR("NaN", attempt(CsrMatrix<double>{1, 1, {0, 1}, {0}, {NAN}}, {1}));
  CHECK_ERROR("singular", attempt(CsrMatrix<double>{2, 2, {0, 2, 2}, {0, 1}, {1, 2}}, {1, 1}));
  CHECK_ERROR("iterations ran out", attempt(poisson(10).csr(), b, {.max_iterations = 3}));
  CHECK_ERROR("no way converged",
              attempt(poisson(10).csr<float>(), noise<float>(100), {.rtol = 1e-12}));
  CHECK_ERROR("square matrix", attempt(CsrMatrix<double>{1, 2, {0, 0}, {}, {}}, {1}));
  CHECK_ERROR("'b' has 1 elements", attempt(floating, {1}));
}

TEST_CASE("solve wastes no iterations of Jacobi on a grid that is coupled along one axis") {
  const auto choice_for = [](double across) {
    const auto stretched = [=](int, int, bool is_along_x) { return is_along_x ? 1 : across; };
    return check_solution(Device::cpu(), grid(40, true, stretched).csr()).choice;
  };
  CHECK(choice_for(1).find("jacobi") != std::string::npos);
  CHECK(choice_for(0.01).find("jacobi") == std::string::npos);
}

}  // namespace kiln::test
