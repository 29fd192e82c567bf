#include <algorithm>
#include <charconv>
#include <kiln/matrix_market.hpp>
#include <ostream>

#include "io/column.hpp"
#include "io/replace_file.hpp"
#include "runtime/fail.hpp"

namespace kiln {
namespace {

/// Whatever the stream's locale.
template <class... Numbers>
void write_line(std::ostream& out, Numbers... numbers) {
  char text[32 * sizeof...(numbers)];
  char* next = text;
  const auto append = [&](auto number) {
    if constexpr (std::is_floating_point_v<decltype(number)>) {
      next = std::to_chars(next, next + 31, static_cast<double>(number), std::chars_format::general,
                           17)
                 .ptr;
    } else {
      next = std::to_chars(next, next + 31, number).ptr;
    }
    *next++ = ' ';
  };
  (append(numbers), ...);
  next[-1] = '\n';
  out.write(text, next - text);
}

template <class T>
void write_text(std::ostream& out, const CsrMatrix<T>& matrix) {
  const auto& offsets = matrix.row_offsets;
  const auto outside = [&](std::int32_t column) {
    return column < 0 || static_cast<std::size_t>(column) >= matrix.cols;
  };
  if (offsets.empty() || offsets.size() - 1 != matrix.rows || offsets.front() != 0 ||
      !std::is_sorted(offsets.begin(), offsets.end()) ||
      static_cast<std::size_t>(offsets.back()) != matrix.nnz() ||
      matrix.values.size() != matrix.nnz() ||
      std::any_of(matrix.columns.begin(), matrix.columns.end(), outside)) {
    detail::fail(
        "write_matrix_market: the offsets, columns and values do not describe a CSR matrix of ",
        matrix.rows, " by ", matrix.cols);
  }
  out << "%%MatrixMarket matrix coordinate real general\n";
  write_line(out, matrix.rows, matrix.cols, matrix.nnz());
  for (std::size_t r = 0; r < matrix.rows && out; ++r) {
    for (auto e = offsets[r]; e < offsets[r + 1]; ++e)
      write_line(out, r + 1, matrix.columns[e] + std::int64_t{1}, matrix.values[e]);
  }
}

void write_column_header(std::ostream& out, std::size_t length) {
  out << "%%MatrixMarket matrix array real general\n";
  write_line(out, length, 1);
}

template <class T>
void write_text(std::ostream& out, const std::vector<T>& column) {
  write_column_header(out, column.size());
  for (const T value : column) write_line(out, value);
}

template <class Data>
void write_to(std::ostream& out, const Data& data) {
  write_text(out, data);
  if (!out.flush())
    detail::fail("write_matrix_market: the stream cannot be written; is the disk full?");
}

template <class Data>
void write_to(const std::string& path, const Data& data) {
  detail::replace_file(path, [&](std::ostream& out) { write_text(out, data); });
}

}  // namespace

template <class T>
void detail::write_column(const std::string& path, std::size_t length, int pieces,
                          const std::function<std::span<const T>(int piece)>& next) {
  replace_file(path, [&](std::ostream& out) {
    write_column_header(out, length);
    for (int piece = 0; piece < pieces; ++piece) {
      for (const T value : next(piece)) write_line(out, value);
    }
  });
}

template void detail::write_column(const std::string&, std::size_t, int,
                                   const std::function<std::span<const float>(int)>&);
template void detail::write_column(const std::string&, std::size_t, int,
                                   const std::function<std::span<const double>(int)>&);

template <class T>
void write_matrix_market(const std::string& path, const CsrMatrix<T>& matrix) {
  write_to(path, matrix);
}
template <class T>
void write_matrix_market(const std::string& path, const std::vector<T>& column) {
  write_to(path, column);
}
template <class T>
void write_matrix_market(std::ostream& out, const CsrMatrix<T>& matrix) {
  write_to(out, matrix);
}
template <class T>
void write_matrix_market(std::ostream& out, const std::vector<T>& column) {
  write_to(out, column);
}

template void write_matrix_market(const std::string&, const CsrMatrix<float>&);
template void write_matrix_market(const std::string&, const CsrMatrix<double>&);
template void write_matrix_market(const std::string&, const std::vector<float>&);
template void write_matrix_market(const std::string&, const std::vector<double>&);
template void write_matrix_market(std::ostream&, const CsrMatrix<float>&);
template void write_matrix_market(std::ostream&, const CsrMatrix<double>&);
template void write_matrix_market(std::ostream&, const std::vector<float>&);
template void write_matrix_market(std::ostream&, const std::vector<double>&);

}  // namespace kiln
