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

/// Diffusion on a square, with unevenly scaled unknowns. Wind makes it unsymmetric.
template <class T = double>
CsrMatrix<T> diffusion(int side, double wind = 0) {
  const auto n = std::size_t(side) * side;
  CsrMatrix<T> csr{n, n, {0}, {}, {}};
  const auto scale = [](int node) { return 1 + double(scramble(node) % 4); };
  for (int r = 0; r < side * side; ++r) {
    for (const int step : {-side, -1, 0, 1, side}) {
      const int c = r + step;
      if (c < 0 || c >= side * side || (std::abs(step) == 1 && c / side != r / side)) continue;
      csr.columns.push_back(c);
      csr.values.push_back(T(scale(r) * scale(c) *
                             (step == 0  ? 4.25
                              : step > 0 ? wind - 1
                                         : -wind - 1)));
    }
    csr.row_offsets.push_back(std::ssize(csr.columns));
  }
  return csr;
}

template <class T>
double residual_of(const CsrMatrix<T>& csr, const std::vector<T>& b, const DeviceVec<T>& x) {
  const auto product = harness::SparseReference<T>(csr, x.to_host()).product;
  long double off = 0;
  long double whole = 0;
  for (std::size_t i = 0; i < b.size(); ++i) {
    off += std::pow<long double>(b[i] - product[i], 2);
    whole += std::pow<long double>(b[i], 2);
  }
  return double(std::sqrt(off / whole));
}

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
