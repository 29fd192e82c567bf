// Products with several vectors at once, each in one launch.
#pragma once

#include <kiln/sparse_matrix.hpp>

namespace kiln {
namespace detail {

template <class T>
using Given = std::type_identity_t<T>;
template <class Vector>
concept OfFloats = Same<typename Vector::value_type, float, double>;

KILN_API std::size_t spmm_length(const Argument& matrix, std::size_t length, std::size_t columns);
KILN_API void multiply_block(Queue* queue, const Argument& matrix, Range x, std::size_t columns,
                             Range y);
KILN_API void dot_block(Queue* queue, Range block, Range w, Range h);
KILN_API void add_block(Queue* queue, const Argument& alpha, Range block, Range h, Range w);

}  // namespace detail

/// Y = A X. Both blocks are row-major, and have so many columns.
template <class T>
void spmm(Queue& queue, const SparseMatrix<T>& matrix, detail::Given<View<const T>> x,
          std::size_t columns, detail::Given<View<T>> y) {
  detail::multiply_block(&queue, matrix, x, columns, y);
}
template <class T>
[[nodiscard]] DeviceVec<T> spmm(const SparseMatrix<T>& matrix, detail::Given<View<const T>> x,
                                std::size_t columns) {
  auto y =
      DeviceVec<T>::uninitialized(detail::spmm_length(matrix, x.size(), columns), matrix.device());
  detail::multiply_block(nullptr, matrix, x, columns, y.view());
  return y;
}

// In the rest, `block` holds vectors of w's length one after another: one for each element of h.

/// h[k] = dot(vector k, w).
template <detail::OfFloats Block, class T = typename Block::value_type>
void block_dot(Queue& queue, const Block& block, detail::Given<View<const T>> w,
               detail::Given<View<T>> h) {
  detail::dot_block(&queue, View<const T>(block), w, h);
}
template <detail::OfFloats Block, class T = typename Block::value_type>
[[nodiscard]] DeviceVec<T> block_dot(const Block& block, detail::Given<View<const T>> w) {
  auto h = DeviceVec<T>::uninitialized(w.empty() ? 0 : block.size() / w.size(), w.device());
  detail::dot_block(nullptr, View<const T>(block), w, h.view());
  return h;
}

/// w += alpha * (h[0] * vector 0 + h[1] * vector 1 + ...).
template <detail::OfFloats Block, class T = typename Block::value_type>
void block_axpy(Queue& queue, detail::Given<Scalar<T>> alpha, const Block& block,
                detail::Given<View<const T>> h, detail::Given<View<T>> w) {
  detail::add_block(&queue, alpha, View<const T>(block), h, w);
}
template <detail::OfFloats Block, class T = typename Block::value_type>
void block_axpy(detail::Given<Scalar<T>> alpha, const Block& block, detail::Given<View<const T>> h,
                detail::Given<View<T>> w) {
  detail::add_block(nullptr, alpha, View<const T>(block), h, w);
}

}  // namespace kiln
