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

/// A cube of nodes, each coupled to its 26 neighbours, or with `faces_only` to 6.
CsrMatrix<double> cube(double entries, int unknowns, bool faces_only, RowRange range = {});
/// A square grid of crossings, with this share of the streets present.
CsrMatrix<double> road(double entries, double streets = 0.7);

/// A node at a random place in each cell of a square or cube, coupled to those within reach.
struct Mesh {
  int dimensions = 3;
  double reach = 1.55;  ///< In cells. In a cube, this takes in 16 nodes.
  double spread = 0;    ///< A node's reach differs from the mean by up to this share.
  int unknowns = 1;
  bool shuffled = false;
  std::uint64_t salt = 0;
};
CsrMatrix<double> irregular_mesh(double entries, const Mesh& mesh);

/// The defaults are the Graph500's.
struct Rmat {
  double degree = 16;
  double heavy = 0.76;  ///< The share of the entries in the upper half of the rows, at every level.
  bool weighted = true;
  std::uint64_t salt = 0;
};
CsrMatrix<double> rmat(double entries, const Rmat& graph);

/// Each row has its columns anywhere.
CsrMatrix<double> scattered(double entries, int per_row, double per_column, std::uint64_t salt = 0);

/// The stand-ins for the larger matrices of the study, as `NAME-like`.
std::vector<std::string> stand_in_names();
CsrMatrix<double> stand_in(const std::string& name);

}  // namespace kiln::bench
