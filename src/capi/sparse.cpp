// Matrices and their products.
#include <kiln/blocks.hpp>
#include <kiln/matrix_market.hpp>

#include "capi/boundary.hpp"
#include "families/spmv/host/choice.hpp"
#include "runtime/row_launch.hpp"

using namespace kiln;
using namespace kiln::detail;
using namespace kiln::detail::capi;

namespace {

/// A matrix of C's always takes new values.
kiln_matrix* matrix_from(const RawCsr& csr, int device) {
  return new kiln_matrix{
      {csr, SparseCore::Arrays::copied, device_from(device), {.replaceable = true}}};
}

template <class T>
kiln_matrix* read_matrix(const char* path, int device) {
  const CsrMatrix<T> csr = read_matrix_market<T>(path);
  return matrix_from(raw_of(csr), device);
}

Range vector_for(const kiln_matrix* matrix, const kiln_array& array, const char* name) {
  return range_from(array, name, {given(matrix, "matrix").operand().type});
}

}  // namespace

kiln_status kiln_matrix_create(size_t rows, size_t cols, kiln_array offsets, kiln_array columns,
                               kiln_array values, int base, int device, kiln_matrix** matrix) {
  return guarded([&] {
    kiln_matrix*& result = given(matrix, "matrix");
    result = matrix_from({rows, cols, range_from(offsets, "offsets", {Type::i32, Type::i64}),
                          range_from(columns, "columns", {Type::i32, Type::i64}),
                          range_from(values, "values", {Type::f32, Type::f64}), base},
                         device);
  });
}

kiln_status kiln_matrix_read(const char* path, int type, int device, kiln_matrix** matrix) {
  return guarded([&] {
    kiln_matrix*& result = given(matrix, "matrix");
    if (type != KILN_F32 && type != KILN_F64) fail("a matrix holds KILN_F32 or KILN_F64");
    result =
        (type == KILN_F32 ? read_matrix<float> : read_matrix<double>)(&given(path, "path"), device);
  });
}

void kiln_matrix_destroy(kiln_matrix* matrix) { delete matrix; }

kiln_status kiln_matrix_shape(const kiln_matrix* matrix, size_t* rows, size_t* cols,
                              size_t* entries) {
  return guarded([&] {
    given(rows, "rows") = given(matrix, "matrix").rows();
    given(cols, "cols") = matrix->cols();
    given(entries, "entries") = matrix->nnz();
  });
}

kiln_status kiln_matrix_replace_values(kiln_queue* queue, kiln_matrix* matrix, kiln_array values) {
  return guarded(
      [&] { given(matrix, "matrix").replace_values(queue, vector_for(matrix, values, "values")); });
}

kiln_array kiln_matrix_argument(const kiln_matrix* matrix) {
  return {const_cast<kiln_matrix*>(matrix), 1, matrix_type, KILN_CPU};
}

kiln_status kiln_spmv(kiln_queue* queue, const kiln_matrix* matrix, kiln_array x, double alpha,
                      double beta, kiln_array y) {
  return guarded([&] {
    const Range in = vector_for(matrix, x, "x");
    const auto scalar = [&](double value) {
      return in.type == Type::f32 ? Argument(float(value)) : Argument(value);
    };
    const Argument arguments[] = {
        argument_of(*matrix), Access::argument({ArgumentKind::read, in}),
        Access::argument({ArgumentKind::write, vector_for(matrix, y, "y")}), scalar(alpha),
        scalar(beta)};
    run_row(queue, spmv_kernels(in.type).front(), Arguments(arguments), false);
  });
}

kiln_status kiln_spmm(kiln_queue* queue, const kiln_matrix* matrix, kiln_array x, size_t columns,
                      kiln_array y) {
  return guarded([&] {
    multiply_block(queue, argument_of(given(matrix, "matrix")), vector_for(matrix, x, "x"), columns,
                   vector_for(matrix, y, "y"));
  });
}
