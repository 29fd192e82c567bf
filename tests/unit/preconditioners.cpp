// ILU, block Jacobi and LU; operators of the caller's; and what only some methods do.
#include "tests/unit/model_systems.hpp"

namespace kiln::test {
namespace {

/// L U y = r, from the dense elimination that skips every place without an entry.
std::vector<double> by_dense_ilu(const CsrMatrix<double>& csr, std::vector<double> y) {
  Assembly lu(csr);
  const int n = int(csr.rows);
  for (int i = 0; i < n; ++i) {
    for (int k = 0; k < i; ++k) {
      if (!lu.row(i).contains(k)) continue;
      const double factor = lu.at(i, k) /= lu.at(k, k);
      for (auto& [j, value] : lu.row(i))
        value -= j > k && lu.row(k).contains(j) ? factor * lu.at(k, j) : 0;
      y[i] -= factor * y[k];
    }
  }
  for (int i = n - 1; i >= 0; --i) {
    for (const auto& [j, value] : lu.row(i)) y[i] -= j > i ? value * y[j] : 0;
    y[i] /= lu.at(i, i);
  }
  return y;
}

double distance(const std::vector<double>& x, const std::vector<double>& y) {
  double most = 0;
  for (std::size_t i = 0; i < x.size(); ++i)
    most = std::abs(x[i] - y[i]) <= most ? most : std::abs(x[i] - y[i]);
  return most;
}

/// y = factor A x.
struct Multiple final : Operator<double> {
  explicit Multiple(const SparseMatrix<double>& a) : Operator(a.rows(), a.device()), matrix(a) {}
  void apply(Queue& queue, View<const double> x, View<double> y) override {
    spmv(queue, matrix, x, factor, 0, y);
  }
  void update() override { factor += 1; }
  bool is_recordable() const override { return true; }
  std::int64_t revision() const override { return std::int64_t(factor); }

  const SparseMatrix<double>& matrix;
  double factor = 0;
};

}  // namespace

DEVICE_TEST("ILU(0) is the elimination that keeps the pattern") {
  // With a dense first and last row and column.
  Assembly arrow(diffusion(14, 0.3));
  for (int i = 1; i < 195; ++i) {
    for (const int hub : {0, 195}) arrow.connect(hub, i, 0.01 * (1 + i % 3));
  }
  auto csr = arrow.csr();
  SparseMatrix<double> matrix(csr, device);
  Ilu<double> factors(matrix);
  const auto r = noise<double>(csr.rows);
  CHECK(distance(applied(factors, r), by_dense_ilu(csr, r)) < 1e-13);
  for (double& value : csr.values) value *= value > 0 ? 2 : 1;
  matrix.replace_values(on(device, csr.values));
  factors.update();
  CHECK(distance(applied(factors, r), by_dense_ilu(csr, r)) < 1e-13);

  Queue queue(device);
  auto z = on(device, r);
  CHECK_ERROR("overlaps", factors.apply(queue, z, z));
  CHECK_ERROR("'r' has 195 elements", factors.apply(queue, z.subview(1), z));
}

DEVICE_TEST("ILU(0) speeds every method up, and bears bad pivots") {
  for (const SolveMethod method : methods) {
    const auto csr = diffusion(40, wind_for(method));
    const auto b = noise<double>(csr.rows);
    const auto result = solved(device, method, csr, b, {.rtol = 1e-9, .preconditioner = ilu});
    CHECK(result.true_residual < 1.05e-9);
    CHECK(2 * result.iterations <
          solved(device, method, csr, b, {.rtol = 1e-9, .preconditioner = jacobi}).iterations);
  }
  // Kershaw's matrix is definite, but its last pivot is negative.
  const CsrMatrix<double> kershaw{4,
                                  4,
                                  {0, 3, 6, 9, 12},
                                  {0, 1, 3, 0, 1, 2, 1, 2, 3, 0, 2, 3},
                                  {3, -2, 2, -2, 3, -2, -2, 3, -2, 2, -2, 3}};
  CHECK(solved(device, cg, kershaw, {1, 2, 3, 4}, {.preconditioner = ilu}).converged);
  const CsrMatrix<float> cycle{3, 3, {0, 1, 2, 3}, {1, 2, 0}, {2, 3, 4}};
  CHECK(solved<float>(device, gmres, cycle, {1, 2, 3}, {.preconditioner = ilu}).converged);
}

DEVICE_TEST("block Jacobi and LU invert what they hold") {
  // The blocks need pivoting, and the last one is short.
  constexpr int size = 5;
  Assembly blocks(0);
  for (int i = 0; i < 203; ++i) {
    for (int j = i / size * size; j < std::min(i / size * size + size, 203); ++j)
      blocks.at(i, j) = i == j ? 0 : noise<double>(1, 1000 * i + j)[0];
  }
  const auto b = noise<double>(203);
  const SparseMatrix<double> matrix(blocks.csr(), device);
  BlockJacobi<double> inverse(matrix, size);
  CHECK(residual_of(blocks.csr(), b, on(device, applied(inverse, b))) < 1e-11);
  CHECK(solved(device, gmres, blocks.csr(), b, {.rtol = 1e-10, .preconditioner = lu}).iterations ==
        1);
  CHECK_ERROR("block_size is 33", BlockJacobi<double>(matrix, 33));

  const auto frame = truss(12, 6).first.csr();
  const SparseMatrix<double> stiffness(frame, device);
  BlockJacobi<double> found(stiffness), given(stiffness, 2);
  CHECK(applied(found, noise<double>(144)) == applied(given, noise<double>(144)));
  CHECK(solved(device, cg, frame, noise<double>(144), {.preconditioner = block_jacobi}).converged);

  const CsrMatrix<double> singular{2, 2, {0, 2, 4}, {0, 1, 0, 1}, {1, -1, -1, 1}};
  CHECK(solved(device, cg, singular, {1, -1}, {.preconditioner = block_jacobi}).converged);
  CHECK_ERROR("singular", solved(device, gmres, singular, {1, -1}, {.preconditioner = lu}));
}

DEVICE_TEST("MINRES solves symmetric indefinite systems, with zeros on the diagonal too") {
  const auto csr = saddle(12).csr();
  const auto b = noise<double>(csr.rows);
  for (const Preconditioner preconditioner : {none, jacobi}) {
    const auto result = solved(device, minres, csr, b,
                               {.rtol = 1e-9, .preconditioner = preconditioner, .history = true});
    CHECK(result.true_residual < 1.05e-9);
    CHECK(result.history.back() == doctest::Approx(result.residual).scale(0).epsilon(0.01));
  }
  // Without a preconditioner it minimises what GMRES does.
  const SolveOptions few{.rtol = 0, .max_iterations = 12, .keep_last = true};
  CHECK(distance(solved(device, minres, csr, b, few).x, solved(device, gmres, csr, b, few).x) <
        1e-10);
  CHECK(
      solved(device, minres, poisson(20).csr(-1), noise<double>(400), {.preconditioner = multigrid})
          .converged);
  CHECK(solved(device, minres, diffusion(20, 0.9), noise<double>(400), {}).status ==
        SolveStatus::unsymmetric);
}

DEVICE_TEST("flexible GMRES bears a preconditioner that varies") {
  const auto csr = diffusion(20, 0.3);
  const SparseMatrix<double> matrix(csr, device);
  Solver<double> inner(bicgstab, matrix, {.rtol = 0.1, .preconditioner = jacobi});
  const auto roughly = [&](Queue& queue, View<const double> r, View<double> z) {
    z.fill(queue, 0);
    inner.solve(r, z);
  };
  const auto b = noise<double>(csr.rows);
  DeviceVec<double> x(csr.rows, device);
  const SolveResult result = kiln::fgmres(matrix, on(device, b), x, {.rtol = 1e-10}, roughly);
  CHECK((residual_of(csr, b, x) < 1.05e-10 && result.iterations <= 10));
  // Its vectors move when a long cycle needs more of them.
  CHECK(solved(device, fgmres, poisson(40).csr(), noise<double>(1600),
               {.rtol = 1e-10, .restart = 200})
            .converged);
}

DEVICE_TEST("solvers follow an Operator's updates, and stop at an absolute residual") {
  const auto csr = diffusion(12);
  const SparseMatrix<double> matrix(csr, device);
  const auto b = noise<double>(csr.rows);
  Multiple multiple(matrix);
  Solver<double> solver(cg, multiple, {.rtol = 1e-10});
  for (const double factor : {1, 2}) {
    DeviceVec<double> x(csr.rows, device);
    solver.solve(on(device, b), x);
    CHECK(residual_of(csr, b, map_mul_scalar(x, factor)) < 1.05e-10);
  }
  const SparseMatrix<double> other(diffusion(5), device);
  Ilu<double> misfit(other);
  CHECK_ERROR("the Operator has 25 rows", Solver<double>(cg, matrix, {}, misfit));

  const double norm = std::sqrt(std::inner_product(b.begin(), b.end(), b.begin(), 0.0));
  CHECK(solved(device, cg, csr, b, {.rtol = 0, .atol = 1e-4 * norm}).iterations ==
        solved(device, cg, csr, b, {.rtol = 1e-4}).iterations);
}

DEVICE_TEST("solvers keep a known null space out of b and x") {
  const auto csr = poisson(20, false).csr();
  const auto twice = on(device, tabulate<double>(800, [](auto k) { return 1 + k % 2; }));
  auto b = noise<double>(400);
  for (double& value : b) value += 1;
  for (const SolveMethod method : methods) {
    for (const Preconditioner preconditioner : {jacobi, multigrid}) {
      const bool projects = wind_for(method) == 0;
      const auto result =
          solved(device, method, csr, projects ? b : without_mean(b),
                 {.rtol = 1e-9, .preconditioner = preconditioner, .nullspace = twice});
      CHECK(
          (result.converged && residual_of(csr, without_mean(b), on(device, result.x)) < 1.05e-9));
      CHECK(distance(result.x, without_mean(result.x)) < 1e-12);
    }
  }
}

}  // namespace kiln::test
