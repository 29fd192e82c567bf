// The plain serial CSR product, which judges every sparse kernel.
#pragma once

#include <kiln/csr.hpp>

#include "harness/value.hpp"

namespace kiln::harness {

template <class T>
struct SparseReference {
  std::vector<double> product;
  std::vector<double> slack;  ///< What any order of a row's terms can differ by.

  SparseReference(const CsrMatrix<T>& matrix, const std::vector<T>& x)
      : product(matrix.rows), slack(matrix.rows) {
    for (std::size_t r = 0; r < matrix.rows; ++r) {
      long double sum = 0;
      double magnitude = 0;
      for (auto e = matrix.row_offsets[r]; e < matrix.row_offsets[r + 1]; ++e) {
        const long double term = static_cast<long double>(matrix.values[e]) * x[matrix.columns[e]];
        sum += term;
        magnitude += std::abs(static_cast<double>(term));
      }
      const auto terms = static_cast<double>(matrix.row_offsets[r + 1] - matrix.row_offsets[r]);
      product[r] = static_cast<double>(sum);
      slack[r] = std::isfinite(magnitude)
                     ? (terms + 2) * std::numeric_limits<T>::epsilon() * magnitude +
                           std::numeric_limits<T>::min()
                     : 0;
    }
  }

  /// What is wrong with y, or empty.
  std::string verify(const std::vector<T>& y) const {
    if (y.size() != product.size()) return "y has the wrong length";
    for (std::size_t r = 0; r < y.size(); ++r) {
      reference::Value expected = reference::real(type_of<T>, product[r]);
      expected.slack = slack[r];
      const reference::Value found = reference::real(type_of<T>, y[r]);
      if (!expected.admits(found)) return expected.mismatch(r, found);
    }
    return "";
  }
};

inline double ramp_at(std::size_t j) { return double(1 + j % 7); }

template <class T>
std::vector<T> ramp(std::size_t n, std::size_t first = 0) {
  std::vector<T> x(n);
  for (std::size_t j = 0; j < n; ++j) x[j] = static_cast<T>(ramp_at(first + j));
  return x;
}

}  // namespace kiln::harness
