// A matrix in the other layouts that cuSPARSE multiplies.
#pragma once

#include <cstddef>

#include "bench/peers/peers.hpp"

namespace kiln::bench::peers {

struct HostLayout {
  std::vector<std::int32_t> offsets;
  std::vector<std::int32_t> columns;
  std::vector<std::byte> values;
};

constexpr int sell_slice = 32;

/// Sliced ELLPACK, unless padding would quadruple the matrix: it could not win, and may not fit.
std::optional<HostLayout> sliced(const SparseProblem& p);

/// Square blocks, each stored by rows, unless they would add a quarter to the entries.
std::optional<HostLayout> blocked(const SparseProblem& p, int size);

/// The same blocks stored by columns.
void transpose_blocks(HostLayout& layout, int size, std::size_t value_bytes);

}  // namespace kiln::bench::peers
