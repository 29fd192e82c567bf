#include "bench/peers/layouts.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace kiln::bench::peers {
namespace {

void copy_value(const SparseProblem& p, std::int64_t entry, HostLayout& to, std::int64_t at) {
  const std::size_t bytes = size_of(p.type);
  std::memcpy(&to.values[at * bytes], static_cast<const std::byte*>(p.host_values) + entry * bytes,
              bytes);
}

std::vector<std::int32_t> block_columns(const SparseProblem& p, std::size_t block_row, int size) {
  std::vector<std::int32_t> columns;
  for (auto e = p.host_offsets[block_row * size]; e < p.host_offsets[(block_row + 1) * size]; ++e) {
    if (columns.empty() || columns.back() != p.host_columns[e] / size)
      columns.push_back(p.host_columns[e] / size);
  }
  std::sort(columns.begin(), columns.end());
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

/// Judged by a thousand rows of blocks.
bool has_blocks(const SparseProblem& p, int size) {
  if (p.rows % size != 0 || p.cols % size != 0) return false;
  std::size_t entries = 0;
  std::size_t padded = 0;
  for (std::size_t r = 0; r < p.rows / size; r += p.rows / size / 1000 + 1) {
    entries += p.host_offsets[(r + 1) * size] - p.host_offsets[r * size];
    padded += block_columns(p, r, size).size() * size * size;
  }
  return entries > 0 && 4 * padded <= 5 * entries;
}

}  // namespace

std::optional<HostLayout> sliced(const SparseProblem& p) {
  std::vector<std::int64_t> starts{0};
  for (std::size_t first = 0; first < p.rows; first += sell_slice) {
    std::int64_t width = 0;
    for (std::size_t r = first; r < std::min(p.rows, first + sell_slice); ++r)
      width = std::max(width, p.host_offsets[r + 1] - p.host_offsets[r]);
    starts.push_back(starts.back() + width * sell_slice);
  }
  const auto padded = static_cast<std::size_t>(starts.back());
  if (padded >> 31 != 0 || padded >= 4 * p.nnz + (1 << 20)) return {};
  HostLayout layout{{starts.begin(), starts.end()},
                    std::vector<std::int32_t>(padded, -1),
                    std::vector<std::byte>(padded * size_of(p.type))};
#pragma omp parallel for
  for (std::size_t r = 0; r < p.rows; ++r) {
    std::int64_t at = starts[r / sell_slice] + std::int64_t(r % sell_slice);
    for (auto e = p.host_offsets[r]; e < p.host_offsets[r + 1]; ++e, at += sell_slice) {
      layout.columns[at] = p.host_columns[e];
      copy_value(p, e, layout, at);
    }
  }
  return layout;
}

std::optional<HostLayout> blocked(const SparseProblem& p, int size) {
  if (!has_blocks(p, size)) return {};
  const std::size_t rows = p.rows / size;
  HostLayout layout{std::vector<std::int32_t>(rows + 1), {}, {}};
#pragma omp parallel for
  for (std::size_t r = 0; r < rows; ++r)
    layout.offsets[r + 1] = std::int32_t(block_columns(p, r, size).size());
  std::partial_sum(layout.offsets.begin(), layout.offsets.end(), layout.offsets.begin());
  layout.columns.resize(layout.offsets.back());
  layout.values.resize(layout.columns.size() * size * size * size_of(p.type));
#pragma omp parallel for
  for (std::size_t r = 0; r < rows; ++r) {
    const std::vector<std::int32_t> columns = block_columns(p, r, size);
    std::copy(columns.begin(), columns.end(), layout.columns.begin() + layout.offsets[r]);
    for (int i = 0; i < size; ++i) {
      for (auto e = p.host_offsets[r * size + i]; e < p.host_offsets[r * size + i + 1]; ++e) {
        const std::int64_t block =
            layout.offsets[r] +
            (std::lower_bound(columns.begin(), columns.end(), p.host_columns[e] / size) -
             columns.begin());
        copy_value(p, e, layout, (block * size + i) * size + p.host_columns[e] % size);
      }
    }
  }
  return layout;
}

void transpose_blocks(HostLayout& layout, int size, std::size_t value_bytes) {
#pragma omp parallel for
  for (std::size_t block = 0; block < layout.columns.size(); ++block) {
    const auto at = [&](int i, int j) {
      return &layout.values[((block * size + i) * size + j) * value_bytes];
    };
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j < i; ++j) std::swap_ranges(at(i, j), at(i, j) + value_bytes, at(j, i));
    }
  }
}

}  // namespace kiln::bench::peers
