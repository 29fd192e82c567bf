// Builds a matrix from a function that lists the columns of any one row.
#pragma once

#include <algorithm>
#include <cmath>
#include <kiln/csr.hpp>
#include <numeric>

#include "bench/synthetic.hpp"
#include "harness/case.hpp"

namespace kiln::bench {

using Columns = std::vector<std::int64_t>;

/// In (0, 1).
inline double uniform(std::uint64_t a, std::uint64_t b) {
  return (static_cast<double>(harness::scramble(harness::scramble(a) + b) >> 12) + 0.5) * 0x1p-52;
}

enum class Values : std::uint8_t { random, ones, stars, positive_definite };

/// `list(row, columns)` may give columns in any order, twice, or out of range.
template <class List>
CsrMatrix<double> matrix_of_rows(std::int64_t all_rows, std::int64_t cols, Values values, List list,
                                 RowRange range = {}) {
  const std::int64_t first = all_rows * range.index / range.count;
  const std::int64_t rows = all_rows * (range.index + 1) / range.count - first;
  CsrMatrix<double> csr{
      std::size_t(rows), std::size_t(cols), std::vector<std::int64_t>(rows + 1), {}, {}};
  const auto is_outside = [cols](std::int64_t c) { return c < 0 || c >= cols; };
  const auto each_row = [&](auto f) {
#pragma omp parallel
    {
      Columns columns;
#pragma omp for schedule(dynamic, 1024)
      for (std::int64_t r = first; r < first + rows; ++r) {
        columns.clear();
        list(r, columns);
        std::erase_if(columns, is_outside);
        if (!std::is_sorted(columns.begin(), columns.end()))
          std::sort(columns.begin(), columns.end());
        columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
        f(r, columns);
      }
    }
  };
  each_row([&](std::int64_t r, const Columns& columns) {
    csr.row_offsets[r - first + 1] = std::ssize(columns);
  });
  std::partial_sum(csr.row_offsets.begin(), csr.row_offsets.end(), csr.row_offsets.begin());
  csr.columns.resize(csr.row_offsets.back());
  csr.values.resize(csr.row_offsets.back());
  each_row([&](std::int64_t r, const Columns& columns) {
    std::int64_t e = csr.row_offsets[r - first];
    for (const std::int64_t c : columns) {
      // Symmetric, with a diagonal that outweighs its row.
      const double coupling =
          c == r ? static_cast<double>(columns.size()) : -uniform(std::min(r, c), std::max(r, c));
      csr.columns[e] = static_cast<std::int32_t>(c);
      csr.values[e++] = values == Values::ones     ? 1
                        : values == Values::stars  ? std::ceil(10 * uniform(r, c)) / 2
                        : values == Values::random ? 2 * uniform(r, c) - 1
                                                   : coupling;
    }
  });
  return csr;
}

template <class List>
CsrMatrix<double> matrix_of_rows(std::int64_t rows, Values values, List list) {
  return matrix_of_rows(rows, rows, values, list);
}

}  // namespace kiln::bench
