// Solves A x = b across the ranks of MPI: mpirun -n 4 solve_on_ranks MATRIX.mtx
#include <iostream>
#include <kiln/kiln.hpp>
#include <kiln/mpi.hpp>

namespace {

int solve(int argc, char** argv, bool speaks) try {
  if (argc != 2) throw kiln::Error("usage: solve_on_ranks MATRIX.mtx");
  const auto matrix = kiln::mpi::read_matrix_market<double>(MPI_COMM_WORLD, argv[1]);
  const kiln::DeviceVec<double> b(matrix.local_rows(), 1.0, matrix.device());
  kiln::DeviceVec<double> x(matrix.local_rows(), matrix.device());

  const kiln::SolveResult result = kiln::mpi::solve(matrix, b, x, {.rtol = 1e-10});
  const auto [total, peak] = kiln::mpi::all_reduce<kiln::Fold::sum, kiln::Fold::max>(
      MPI_COMM_WORLD, kiln::reduce_sum(x), kiln::reduce_max(x));
  if (speaks) {
    std::cout << result.message << ": " << result.iterations << " iterations, relative residual "
              << result.residual << "; x has the sum " << total << " and the peak " << peak << '\n';
  }
  return 0;
} catch (const kiln::Error& error) {
  if (speaks) std::cerr << error.what() << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int status = solve(argc, argv, rank == 0);
  MPI_Finalize();
  return status;
}
