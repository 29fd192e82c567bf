/* Solves the system of a Matrix Market file from C99, with b of ones, and sums x. */
#include <kiln/kiln.h>
#include <stdio.h>
#include <stdlib.h>

static void check(kiln_status status) {
  if (status == KILN_OK) return;
  fprintf(stderr, "%s\n", kiln_last_error());
  exit(1);
}

static kiln_array scalar(double* value) { return (kiln_array){value, 1, KILN_F64, KILN_CPU}; }

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: solve MATRIX.mtx\n");
    return 2;
  }
  int device;
  kiln_matrix* matrix;
  size_t rows, cols, entries;
  check(kiln_default_device(&device));
  check(kiln_matrix_read(argv[1], KILN_F64, device, &matrix));
  check(kiln_matrix_shape(matrix, &rows, &cols, &entries));

  kiln_array b, x;
  double one = 1, sum;
  check(kiln_allocate(rows, KILN_F64, device, &b));
  check(kiln_allocate(cols, KILN_F64, device, &x));
  check(kiln_run(NULL, "map_add_scalar", (kiln_array[]){b, scalar(&one), b}, 3));

  kiln_solve_options options = kiln_solve_defaults();
  options.rtol = 1e-10;
  options.preconditioner = KILN_JACOBI;
  kiln_solver* solver;
  kiln_solve_result result;
  check(kiln_solver_create(KILN_CG, matrix, &options, &solver));
  check(kiln_solve(solver, b, x, &result));
  check(kiln_run(NULL, "reduce_sum", (kiln_array[]){x, scalar(&sum)}, 2));
  printf("%s after %ld iterations; x sums to %.6g\n", result.message, (long)result.iterations, sum);

  kiln_solver_destroy(solver);
  kiln_matrix_destroy(matrix);
  check(kiln_free(b));
  check(kiln_free(x));
  return result.converged ? 0 : 1;
}
