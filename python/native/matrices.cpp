#include <kiln/blocks.hpp>
#include <kiln/matrix_market.hpp>

#include "families/spmv/host/choice.hpp"
#include "python/native/operation.hpp"
#include "runtime/row_launch.hpp"

namespace kiln::python {
namespace {

using detail::Access;
using detail::ArgumentKind;

template <class T>
detail::SparseCore read_matrix(const std::string& path, Device device,
                               const SparseOptions& options) {
  return {detail::raw_of(read_matrix_market<T>(path)), detail::SparseCore::Arrays::copied, device,
          options};
}

/// A matrix of ones has none, unless it was built to take others.
bool stores_values(const Matrix& matrix) {
  const auto& layout = detail::operand_of(Access::argument(matrix.argument())).layout;
  return layout.values != nullptr || layout.csr.values != nullptr;
}

}  // namespace

Matrix Matrix::other_side() const {
  const std::lock_guard lock(sides_->building);
  if (!sides_->transposed)
    sides_->transposed = std::make_unique<detail::SparseCore>(
        given().transposed({.replaceable = stores_values(*this)}));
  Matrix other = *this;
  other.is_transposed_ = !is_transposed_;
  return other;
}

void Matrix::replace_values(Queue* queue, Range values) {
  sides_->given.replace_values(queue, values);
  if (sides_->transposed) sides_->transposed->replace_values(queue, values);
}

void bind_matrices(nb::module_& module, nb::class_<Operation>& operation) {
  const auto unlocked = nb::call_guard<WithoutGil>();
  nb::class_<Matrix>(module, "Matrix")
      .def(
          "__init__",
          [](Matrix* self, std::size_t rows, std::size_t cols, Range offsets, Range columns,
             Range values, int device, bool replaceable) {
            new (self) Matrix(detail::SparseCore(
                {rows, cols, offsets, columns, values, 0}, detail::SparseCore::Arrays::copied,
                device_from(device), {.replaceable = replaceable}));
          },
          unlocked)
      .def(
          "__init__",
          [](Matrix* self, const std::string& path, int type, int device, bool replaceable) {
            const auto read = Type(type) == Type::f32 ? read_matrix<float> : read_matrix<double>;
            new (self) Matrix{read(path, device_from(device), {.replaceable = replaceable})};
          },
          unlocked)
      .def(nb::init<const Matrix&>())
      .def("_other_side", &Matrix::other_side, unlocked)
      .def(
          "_download",
          [](const Matrix& self, Range offsets, Range columns, Range values) {
            self.given().download(static_cast<std::int64_t*>(offsets.data),
                                  static_cast<std::int32_t*>(columns.data), values.data);
          },
          unlocked)
      .def_prop_ro("_stores_values", stores_values)
      .def_prop_ro("_facts", [](const Matrix& self) {
        const Range operand = self.core().operand();
        return nb::make_tuple(self.core().rows(), self.core().cols(), self.core().nnz(),
                              int(operand.type), number_of(operand.device));
      });
  operation
      .def("multiply",
           [](Operation& self, const Matrix& matrix, Range x, std::size_t columns, Range y) {
             const Argument a = Access::argument(matrix.argument());
             const auto scalar = [&](float value) {
               return y.type == Type::f32 ? Argument(value) : Argument(double(value));
             };
             const Argument arguments[] = {a, Access::argument({ArgumentKind::read, x}),
                                           Access::argument({ArgumentKind::write, y}), scalar(1),
                                           scalar(0)};
             self.run([&](Queue* queue) {
               if (columns != 1) return detail::multiply_block(queue, a, x, columns, y);
               const Kernel& kernel = y.type == matrix.core().operand().type
                                          ? detail::spmv_kernels(y.type).front()
                                          : detail::own_kernel("spmv_mixed_f64_csr_balanced");
               detail::run_row(queue, kernel, detail::Arguments(arguments), false);
             });
           })
      .def("diagonal",
           [](Operation& self, const Matrix& matrix, Range to) {
             self.run([&](Queue* queue) { matrix.core().diagonal(queue, to); });
           })
      .def("replace_values", [](Operation& self, Matrix& matrix, Range values) {
        self.run([&](Queue* queue) { matrix.replace_values(queue, values); });
      });
}

}  // namespace kiln::python
