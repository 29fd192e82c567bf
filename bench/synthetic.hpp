// Synthetic matrices, the same on every run and at any thread count.
#pragma once

#include <kiln/csr.hpp>
#include <string>

namespace kiln::bench {

/// What a command line puts before the name of one.
constexpr std::string_view synthetic_prefix = "synthetic:";

/// A kind, such as `fem`, with an optional `:ENTRIES`; or `NAME-like`.
CsrMatrix<double> synthetic_matrix(const std::string& name);

/// One of so many equal ranges of a matrix's rows.
struct RowRange {
  int index = 0;
  int count = 1;
};
/// Of `fem` or `stencil`, with `times` as many entries as the name says.
CsrMatrix<double> synthetic_rows(const std::string& name, RowRange range, int times);

/// A node at a random place in each cell of a cube, coupled to those within reach.
CsrMatrix<double> irregular_mesh(double entries, int unknowns, bool shuffled);
CsrMatrix<double> rmat(double entries);
/// Each row has its columns anywhere.
CsrMatrix<double> scattered(double entries, int per_row, int per_column);

/// The stand-ins for the larger matrices of the study, as `NAME-like`.
std::vector<std::string> stand_in_names();
CsrMatrix<double> stand_in(const std::string& name);

}  // namespace kiln::bench
