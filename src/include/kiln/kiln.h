/* kiln from C99, and from whatever can call C. docs/c.md has an example.
 *
 * A function that returns a status sets its last argument only on success. A null queue stands for
 * the device's default stream, whose work comes in order with that of all queues. */
#ifndef KILN_KILN_H
#define KILN_KILN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum kiln_status { KILN_OK, KILN_FAILED } kiln_status;

/* The cause and remedy of this thread's last failure. The text lasts until its next one. */
const char* kiln_last_error(void);
const char* kiln_version(void);

/* ---- Devices and memory. A device is KILN_CPU, or the number of a GPU. */

enum { KILN_CPU = -1 };

kiln_status kiln_default_device(int* device);
kiln_status kiln_gpu_count(int* count);

enum {
  KILN_BOOL,
  KILN_U8,
  KILN_I32,
  KILN_U32,
  KILN_I64,
  KILN_U64,
  KILN_F32,
  KILN_F64,
  KILN_I8,
  KILN_I16,
  KILN_U16,
  KILN_F16,
  KILN_BF16
};

/* So many elements of one of those types. You may fill one in for any memory of yours. */
typedef struct kiln_array {
  void* data;
  size_t size;
  int type;
  int device;
} kiln_array;

typedef struct kiln_queue kiln_queue;

/* Filled with zeros. It may be freed while work on it is still queued. */
kiln_status kiln_allocate(size_t size, int type, int device, kiln_array* array);
kiln_status kiln_free(kiln_array array);
/* Gives the memory that kiln has freed, and this thread's scratch, back to the system. */
kiln_status kiln_release_memory(int device);
/* Only without a queue does it copy between devices; a copy to the CPU is then done on return. */
kiln_status kiln_copy(kiln_queue* queue, kiln_array from, kiln_array to);

/* ---- Queues */

kiln_status kiln_queue_create(int device, kiln_queue** queue);
/* On a cudaStream_t of yours, which must outlive the queue. */
kiln_status kiln_queue_wrap(void* stream, int device, kiln_queue** queue);
/* Fails if a kernel has met a fault. With null, it waits for all that this thread has started. */
kiln_status kiln_queue_wait(kiln_queue* queue);
void kiln_queue_destroy(kiln_queue* queue);

/* ---- Rows */

/* Runs a row such as "dot" or "mine::saxpy", in the types of its arguments. Those come in the order
 * of the row's C++ function with a queue. A scalar or a result is an array of one element. If a
 * result is on the CPU while the row runs on a GPU, the call waits for it. Without a queue it also
 * waits for a row that can meet a fault, such as an index out of range, and then fails. */
kiln_status kiln_run(kiln_queue* queue, const char* row, const kiln_array* arguments, size_t count);

/* ---- Sorts, merges and joins. Each is the C++ function of its name: see docs/order.md. */

enum { KILN_ASCENDING, KILN_DESCENDING };

/* Stable. `values` may be null; else each moves with its key. */
kiln_status kiln_sort(kiln_queue* queue, kiln_array keys, const kiln_array* values, int order);
kiln_status kiln_argsort(kiln_queue* queue, kiln_array keys, kiln_array indices, int order);
/* By a key of `count` fields, each with an order of its own. The first is the most significant. */
kiln_status kiln_argsort_fields(kiln_queue* queue, const kiln_array* fields, const int* orders,
                                size_t count, kiln_array indices);
/* k is the size of both outputs. KILN_DESCENDING gives the largest keys. */
kiln_status kiln_top_k(kiln_queue* queue, kiln_array keys, kiln_array values, kiln_array indices,
                       int order);

/* Offsets that rise from 0 to the number of keys; or if they are null, rows of that width. */
typedef struct kiln_segments {
  const kiln_array* offsets;
  int64_t width;
} kiln_segments;

kiln_status kiln_segmented_sort(kiln_queue* queue, kiln_array keys, const kiln_array* values,
                                kiln_segments segments, int order);
kiln_status kiln_segmented_argsort(kiln_queue* queue, kiln_array keys, kiln_segments segments,
                                   kiln_array indices, int order);
/* Both outputs have k elements for each segment. */
kiln_status kiln_segmented_top_k(kiln_queue* queue, kiln_array keys, kiln_segments segments,
                                 size_t k, kiln_array values, kiln_array indices, int order);

kiln_status kiln_merge(kiln_queue* queue, kiln_array a, kiln_array b, kiln_array out, int order);
kiln_status kiln_merge_by_key(kiln_queue* queue, kiln_array a, kiln_array a_values, kiln_array b,
                              kiln_array b_values, kiln_array keys, kiln_array values, int order);

enum { KILN_INNER_JOIN, KILN_LEFT_JOIN, KILN_SEMI_JOIN, KILN_ANTI_JOIN };

/* `count` is one KILN_I64, and gets the result's length even if the outputs are too short for it,
 * which is a fault. With null outputs it only counts; a semi or anti join has null `right_indices`.
 * Without a queue, or with a count on the CPU for keys on a GPU, the call waits. */
kiln_status kiln_join(kiln_queue* queue, kiln_array left, kiln_array right, int how,
                      const kiln_array* left_indices, const kiln_array* right_indices,
                      kiln_array count);

/* ---- Hash tables */

typedef struct kiln_hash_map kiln_hash_map;

/* What an insert does to a key that is present. */
enum { KILN_ASSIGN, KILN_KEEP, KILN_SUM, KILN_MIN, KILN_MAX };

kiln_status kiln_hash_map_create(int key_type, int value_type, int device, kiln_hash_map** map);
void kiln_hash_map_destroy(kiln_hash_map* map);
kiln_status kiln_hash_map_insert(kiln_queue* queue, kiln_hash_map* map, kiln_array keys,
                                 kiln_array values, int how);
/* `missing` points at the value that an absent key gets. */
kiln_status kiln_hash_map_find(kiln_queue* queue, const kiln_hash_map* map, kiln_array keys,
                               const void* missing, kiln_array values);
kiln_status kiln_hash_map_contains(kiln_queue* queue, const kiln_hash_map* map, kiln_array keys,
                                   kiln_array found);
kiln_status kiln_hash_map_erase(kiln_queue* queue, kiln_hash_map* map, kiln_array keys);
/* Makes room for so many entries, as a row that adds keys needs. */
kiln_status kiln_hash_map_reserve(kiln_hash_map* map, size_t count);
kiln_status kiln_hash_map_size(const kiln_hash_map* map, size_t* size);
/* Both arrays have the table's size. The order is arbitrary. */
kiln_status kiln_hash_map_entries(const kiln_hash_map* map, kiln_array keys, kiln_array values);
/* Stands for the table among the arguments of kiln_run. */
kiln_array kiln_hash_map_argument(const kiln_hash_map* map);

/* ---- Sparse matrices */

typedef struct kiln_matrix kiln_matrix;

/* Copies CSR arrays from any device. Offsets and columns are KILN_I32 or KILN_I64, and count from
 * `base`, which is 0 or 1. Values are KILN_F32 or KILN_F64. */
kiln_status kiln_matrix_create(size_t rows, size_t cols, kiln_array offsets, kiln_array columns,
                               kiln_array values, int base, int device, kiln_matrix** matrix);
/* From a Matrix Market file. */
kiln_status kiln_matrix_read(const char* path, int type, int device, kiln_matrix** matrix);
void kiln_matrix_destroy(kiln_matrix* matrix);
kiln_status kiln_matrix_shape(const kiln_matrix* matrix, size_t* rows, size_t* cols,
                              size_t* entries);
/* In the order in which they were first given. */
kiln_status kiln_matrix_replace_values(kiln_queue* queue, kiln_matrix* matrix, kiln_array values);
/* Stands for the matrix among the arguments of kiln_run. */
kiln_array kiln_matrix_argument(const kiln_matrix* matrix);

/* y = alpha A x + beta y. */
kiln_status kiln_spmv(kiln_queue* queue, const kiln_matrix* matrix, kiln_array x, double alpha,
                      double beta, kiln_array y);
/* Y = A X, in row-major blocks. */
kiln_status kiln_spmm(kiln_queue* queue, const kiln_matrix* matrix, kiln_array x, size_t columns,
                      kiln_array y);

/* ---- Solvers. docs/solvers.md explains each of these names. */

typedef struct kiln_solver kiln_solver;

enum { KILN_CG, KILN_BICGSTAB, KILN_GMRES, KILN_MINRES, KILN_FGMRES };
enum {
  KILN_NO_PRECONDITIONER,
  KILN_JACOBI,
  KILN_CHEBYSHEV,
  KILN_MULTIGRID,
  KILN_ILU,
  KILN_BLOCK_JACOBI,
  KILN_LU
};
enum {
  KILN_CONVERGED,
  KILN_MAX_ITERATIONS,
  KILN_STAGNATED,
  KILN_BREAKDOWN,
  KILN_INDEFINITE,
  KILN_NOT_FINITE,
  KILN_ZERO_DIAGONAL,
  KILN_UNSYMMETRIC
};

typedef struct kiln_solve_options {
  double rtol;
  int64_t max_iterations;
  int preconditioner;
  int restart;
  int degree;
} kiln_solve_options;

typedef struct kiln_solve_result {
  int converged;
  int status;
  int64_t iterations;
  double residual;
  const char* message;
} kiln_solve_result;

kiln_solve_options kiln_solve_defaults(void);
/* It borrows the matrix. Null options are the defaults. */
kiln_status kiln_solver_create(int method, const kiln_matrix* matrix,
                               const kiln_solve_options* options, kiln_solver** solver);
void kiln_solver_destroy(kiln_solver* solver);
/* x holds the first guess. A solve that does not converge is no failure: see the result. */
kiln_status kiln_solve(kiln_solver* solver, kiln_array b, kiln_array x, kiln_solve_result* result);

/* Puts y = A x on the queue, and returns 0. Any other number ends the solve with an error. */
typedef int (*kiln_apply)(void* context, kiln_queue* queue, kiln_array x, kiln_array y);

/* A system with more to it than a matrix. Start from zeros, and set what you have. */
typedef struct kiln_system {
  const kiln_matrix* matrix;
  /* Without a matrix: an operator on vectors of this size, type and device. */
  kiln_apply multiply;
  size_t size;
  int type;
  int device;
  kiln_apply precondition;
  void* context; /* For both functions. */
  /* Row-major blocks with one vector in each column. They are copied. */
  kiln_array near_nullspace;
  kiln_array nullspace;
  int block_size;
  double atol;
} kiln_system;

kiln_status kiln_solver_create_for(int method, const kiln_system* system,
                                   const kiln_solve_options* options, kiln_solver** solver);
/* Chooses the method and the preconditioner by the matrix, and fails unless it converges. */
kiln_status kiln_solve_system(const kiln_system* system, const kiln_solve_options* options,
                              kiln_array b, kiln_array x, kiln_solve_result* result);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
