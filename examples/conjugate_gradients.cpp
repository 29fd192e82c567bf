// Solves A x = b for the symmetric positive definite matrix of a Matrix Market file.
#include <iostream>
#include <kiln/kiln.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw kiln::Error("usage: conjugate_gradients MATRIX.mtx");
  const kiln::SparseMatrix<double> matrix(kiln::read_matrix_market<double>(argv[1]));
  const kiln::DeviceVec<double> b(matrix.rows(), 1.0);
  kiln::DeviceVec<double> x(matrix.cols());

  const kiln::SolveResult result =
      kiln::cg(matrix, b, x, {.rtol = 1e-10, .preconditioner = kiln::Preconditioner::jacobi});
  std::cout << result.message << ": " << result.iterations << " iterations, relative residual "
            << result.residual << '\n';
  return result.converged ? 0 : 1;
} catch (const kiln::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
