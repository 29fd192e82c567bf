// What the tests of sparse matrices share.
#pragma once

#include <cmath>

#include "harness/sparse_reference.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test {

template <class T = double, class Length, class Column>
CsrMatrix<T> make(std::size_t rows, std::size_t cols, Length length, Column column) {
  CsrMatrix<T> csr{rows, cols, {0}, {}, {}};
  for (std::size_t r = 0; r < rows; ++r) {
    for (std::size_t k = 0; k < static_cast<std::size_t>(length(r)); ++k)
      csr.columns.push_back(static_cast<std::int32_t>(column(r, k) % cols));
    csr.row_offsets.push_back(std::ssize(csr.columns));
  }
  csr.values = noise<T>(csr.nnz());
  return csr;
}

inline std::size_t anywhere(std::size_t r, std::size_t k) { return scramble(r * 1'000'003 + k); }

template <class T>
void check_product(const SparseMatrix<T>& matrix, const CsrMatrix<T>& csr,
                   const std::vector<T>& x) {
  CAPTURE(matrix.layout().variant);
  CAPTURE(csr.rows);
  Queue queue(matrix.device());
  DeviceVec<T> y(csr.rows, T(NAN), matrix.device());
  spmv(queue, matrix, on(matrix.device(), x), y);
  queue.wait();
  const std::string mistake = harness::SparseReference<T>(csr, x).verify(y.to_host());
  CHECK_MESSAGE(mistake.empty(), mistake);
}

}  // namespace kiln::test
