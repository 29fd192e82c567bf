// Entries in the order of a file, and their assembly into CSR.
#pragma once

#include <kiln/csr.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "io/header.hpp"

namespace kiln::detail {

template <class T>
struct Triplet {
  std::int32_t row;
  std::int32_t column;
  T value;
};

/// One piece for each stretch of text that a thread parsed.
template <class T>
using Triplets = std::vector<std::vector<Triplet<T>>>;

using Position = std::pair<std::int32_t, std::int32_t>;

/// A row and column below the diagonal for which the entry above it is listed too.
template <class T>
std::optional<Position> listed_with_its_mirror(const Triplets<T>& pieces);

/// Mirrors a symmetric matrix, sorts each row and sums duplicates. It frees the pieces as it goes.
template <class T>
CsrMatrix<T> assemble(const Header& header, Triplets<T> pieces);

}  // namespace kiln::detail
