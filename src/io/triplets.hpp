// Entries in the order of a file, and their assembly into CSR.
#pragma once

#include <kiln/csr.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "io/header.hpp"

namespace kiln::detail {

template <class T, class Index = std::int32_t>
struct Triplet {
  Index row;
  Index column;
  T value;
};

/// One piece for each stretch of text that a thread parsed.
template <class T, class Index = std::int32_t>
using TripletPieces = std::vector<std::vector<Triplet<T, Index>>>;

/// A row and column below the diagonal for which the entry above it is listed too.
template <class T, class Index>
KILN_API std::optional<std::pair<Index, Index>> listed_with_its_mirror(
    const TripletPieces<T, Index>& pieces);

/// Mirrors a symmetric matrix, sorts each row and sums duplicates. It frees the pieces as it goes.
template <class T>
KILN_API CsrMatrix<T> assemble(const Header& header, TripletPieces<T> pieces);

}  // namespace kiln::detail
