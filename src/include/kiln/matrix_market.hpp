// Matrix Market files. T is float or double.
#pragma once

#include <iosfwd>
#include <kiln/csr.hpp>
#include <string>

namespace kiln {

/// Reads a plain file, a .gz, or the matrix in a tar archive. Columns come sorted, with
/// duplicates summed and stored zeros kept. A mistake throws, naming the file, the line and the
/// cause.
template <class T>
[[nodiscard]] KILN_API CsrMatrix<T> read_matrix_market(const std::string& path);

/// Reads a file of one column or one row.
template <class T>
[[nodiscard]] KILN_API std::vector<T> read_matrix_market_vector(const std::string& path);

/// Writes 17 digits, so that every value reads back the same. A failure leaves an earlier file
/// whole.
template <class T>
KILN_API void write_matrix_market(const std::string& path, const CsrMatrix<T>& matrix);
template <class T>
KILN_API void write_matrix_market(const std::string& path, const std::vector<T>& column);
template <class T>
KILN_API void write_matrix_market(std::ostream& out, const CsrMatrix<T>& matrix);
template <class T>
KILN_API void write_matrix_market(std::ostream& out, const std::vector<T>& column);

}  // namespace kiln
