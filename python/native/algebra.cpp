// Sparse algebra. A result keeps the CSR that it was computed in as its layout.
#include "algebra/building.hpp"
#include "python/native/operation.hpp"
#include "solvers/any_solver.hpp"

namespace kiln::python {
namespace {

template <class T>
DeviceCsr<T> entries_of(const Matrix& matrix) {
  if (const Type type = matrix.core().operand().type; type != type_of<T>)
    throw nb::type_error(detail::text_of("one matrix holds ", type_of<T>, " and the other ", type,
                                         "; build both with one dtype")
                             .c_str());
  return detail::csr_of<T>(detail::Access::argument(matrix.argument()));
}

template <class F>
Matrix combined(const Matrix& a, const Matrix& b, F f) {
  return detail::with_float_type(a.core().operand().type, [&]<class T>() {
    const DeviceCsr<T> left = entries_of<T>(a);
    return Matrix(detail::layout_of<T>(
        &a.core() == &b.core() ? f(left, left) : f(left, entries_of<T>(b)), 0));
  });
}

}  // namespace

void bind_algebra(nb::module_& module) {
  const auto unlocked = nb::call_guard<WithoutGil>();
  module.def(
      "sparse_product",
      [](const Matrix& a, const Matrix& b) {
        return combined(a, b, [](const auto& left, const auto& right) { return left * right; });
      },
      unlocked);
  module.def(
      "sparse_sum",
      [](const Matrix& a, const Matrix& b, bool subtracts) {
        return combined(a, b, [=](const auto& left, const auto& right) {
          return subtracts ? left - right : left + right;
        });
      },
      unlocked);
  module.def(
      "sparse_multiple",
      [](const Matrix& a, double factor) {
        return combined(
            a, a, [=]<class T>(const DeviceCsr<T>& left, const auto&) { return T(factor) * left; });
      },
      unlocked);
  module.def(
      "galerkin",
      [](const Matrix& a, const Matrix& p) {
        return combined(a, p,
                        [](const auto& left, const auto& right) { return galerkin(left, right); });
      },
      unlocked);
  module.def(
      "laid_out",
      [](const Matrix& a) {
        return detail::with_float_type(a.core().operand().type, [&]<class T>() {
          return Matrix(detail::layout_of(entries_of<T>(a), SparseOptions().products));
        });
      },
      unlocked);
  module.def(
      "export_csr",
      [](const Matrix& a, Range offsets, Range columns, Range values) {
        detail::with_float_type(values.type, [&]<class T>() {
          const DeviceCsr<T> csr = entries_of<T>(a);
          detail::copy(nullptr, csr.row_offsets(), offsets);
          detail::copy(nullptr, csr.columns(), columns);
          detail::copy(nullptr, csr.values(), values);
          detail::default_queue(csr.device()).wait();
        });
      },
      unlocked);
}

}  // namespace kiln::python
