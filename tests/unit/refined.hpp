// Small matrices in the layouts that only large ones get on a GPU.
#pragma once

#include <numeric>

#include "families/spmv/host/state.hpp"
#include "tests/unit/sparse_support.hpp"

namespace kiln::test {

/// For a GPU with so much shared memory, unless `device` is one. The CPU cannot multiply it. One in
/// two counts as too large for the cache, so that the kernels for both sizes run.
template <class T>
SparseMatrix<T> refined(const CsrMatrix<T>& csr, const SparseOptions& options, Device device,
                        std::size_t shared_bytes = 227 << 10) {
  using namespace detail;
  QueueState& queue = default_queue(device);
  const Refinements always{.least_entries = 1,
                           .shared_bytes = queue.gpu() != nullptr
                                               ? queue.gpu()->properties().shared_bytes
                                               : shared_bytes,
                           .l2_bytes = csr.rows % 2 == 0 ? std::size_t{1} << 30 : 0};
  const CsrArrays arrays = checked_csr(queue, raw_of(csr), false);
  return SparseMatrix<T>(
      SparseCore(new SparseState(choose_layout(queue, arrays, options, false, always), device)));
}

constexpr SparseOptions as_hll{.format = Format::hll, .hack_size = 32, .threads_per_row = 1};
constexpr SparseOptions as_csr{.balanced = true};

/// An uneven planar mesh, numbered at random. One node's rows are too long for a hack.
template <class T>
CsrMatrix<T> mesh(std::size_t unknowns, std::size_t side = 47) {
  const std::size_t nodes = side * side;
  std::vector<std::size_t> node_of(nodes);
  std::iota(node_of.begin(), node_of.end(), 0);
  std::sort(node_of.begin(), node_of.end(),
            [](auto a, auto b) { return scramble(a) < scramble(b); });
  std::vector<std::size_t> number_of(nodes);
  for (std::size_t k = 0; k < nodes; ++k) number_of[node_of[k]] = k;
  return make<T>(
      nodes * unknowns, nodes * unknowns,
      [&](auto r) {
        return unknowns * (r / unknowns == 99 ? 2100 : 17 + scramble(r / unknowns) % 9);
      },
      [&](auto r, auto k) {
        const std::size_t step = k / unknowns % 5 + k / unknowns / 5 * side;
        return number_of[(node_of[r / unknowns] + nodes + step - 2 * side - 2) % nodes] * unknowns +
               k % unknowns;
      });
}

/// Wide. Each window but the third draws on a few hundred columns.
template <class T>
CsrMatrix<T> bands() {
  return make<T>(
      9000, 900'000, [](auto r) { return r % 50 == 0 ? 0 : 24; },
      [](auto r, auto k) {
        return anywhere(r / 256, anywhere(r, k) % (r / 256 == 2 ? 9000 : 300));
      });
}

template <class T>
CsrMatrix<T> skewed() {
  return make<T>(
      9000, 300'000, [](auto r) { return r % 1000 == 7 ? 3000 : r % 9; },
      [](auto r, auto k) { return scramble(anywhere(r, k) % (k % 2 == 0 ? 400 : 300'000)); });
}

template <class T>
bool says(const SparseMatrix<T>& matrix, const char* words) {
  return matrix.layout().reason.find(words) != std::string::npos;
}

}  // namespace kiln::test
