// Solves A x = b for the symmetric positive definite matrix of a Matrix Market file, with b = A *
// ones. An iteration is three launches; the host waits only once for every fifty.
#include <cmath>
#include <iostream>
#include <kiln/kiln.hpp>

using Vector = kiln::DeviceVec<double>;

Vector inverse_diagonal(const kiln::CsrMatrix<double>& csr) {
  std::vector<double> inverse(csr.rows);
  for (std::size_t r = 0; r < csr.rows; ++r) {
    for (auto e = csr.row_offsets[r]; e < csr.row_offsets[r + 1]; ++e) {
      if (static_cast<std::size_t>(csr.columns[e]) == r) inverse[r] = 1 / csr.values[e];
    }
    if (!(inverse[r] > 0)) throw kiln::Error("the matrix is not positive definite");
  }
  return Vector::from_host(inverse);
}

int main(int argc, char** argv) try {
  if (argc != 2) throw kiln::Error("usage: conjugate_gradients MATRIX.mtx");
  const auto csr = kiln::read_matrix_market<double>(argv[1]);
  const kiln::SparseMatrix<double> matrix(csr);
  const Vector jacobi = inverse_diagonal(csr);
  const Vector b = kiln::spmv(matrix, Vector(csr.cols, 1.0));

  Vector x(b.size()), q(b.size()), r = b, p = (r * jacobi).collect();
  const double first_rr = kiln::dot(r, p);
  kiln::DeviceScalar<double> rr(first_rr), alpha, beta;

  constexpr int per_replay = 50;
  kiln::Queue queue;
  const kiln::Graph steps = queue.capture([&] {
    for (int k = 0; k < per_replay; ++k) {
      kiln::cg_direction(queue, matrix, p, rr, q, alpha);
      kiln::cg_residual(queue, q, jacobi, r, alpha, rr, /*next_rr=*/rr, beta);
      kiln::cg_update(queue, r, jacobi, x, p, alpha, beta);
    }
  });
  int iterations = 0;
  for (; iterations < 100'000 && rr.to_host() > 1e-22 * first_rr; iterations += per_replay)
    steps.replay();

  // The recurrence can drift from the truth, so compute b - A x afresh.
  r = b;
  kiln::spmv(matrix, x, -1.0, 1.0, r);
  const double residual = std::sqrt(kiln::dot(r, r) / kiln::dot(b, b));
  std::cout << iterations << " iterations, relative residual " << residual << '\n';
  return residual < 1e-8 ? 0 : 1;
} catch (const kiln::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
