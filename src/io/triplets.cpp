#include "io/triplets.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <kiln/device.hpp>
#include <utility>

#include "io/parallel.hpp"
#include "runtime/threads.hpp"

namespace kiln::detail {
namespace {

/// Calls f(row, column, value) for every entry, mirrored ones too, whose row is in [first, last).
template <class T, class F>
void each_entry(const Header& header, const TripletPieces<T>& pieces,
                const std::vector<std::pair<std::int32_t, std::int32_t>>& reach, std::int64_t first,
                std::int64_t last, F f) {
  const T sign = header.symmetry == Symmetry::skew ? -1 : 1;
  const bool mirrors = header.symmetry != Symmetry::general;
  for (std::size_t p = 0; p < pieces.size(); ++p) {
    if (reach[p].second < first || reach[p].first >= last) continue;
    for (const auto& [row, column, value] : pieces[p]) {
      if (row >= first && row < last) f(row, column, value);
      if (mirrors && row != column && column >= first && column < last)
        f(column, row, sign * value);
    }
  }
}

/// Sorts one row and sums its duplicates, in file order. Returns where the row now ends.
template <class T>
std::int64_t tidy_row(CsrMatrix<T>& csr, std::int64_t begin, std::int64_t end,
                      std::vector<std::pair<std::int32_t, T>>& scratch) {
  const auto columns = csr.columns.begin();
  if (std::adjacent_find(columns + begin, columns + end, std::greater_equal<>()) == columns + end)
    return end;
  scratch.clear();
  for (std::int64_t e = begin; e < end; ++e) scratch.emplace_back(columns[e], csr.values[e]);
  std::stable_sort(scratch.begin(), scratch.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::int64_t next = begin;
  for (const auto& [column, value] : scratch) {
    if (next > begin && columns[next - 1] == column) {
      csr.values[next - 1] += value;
    } else {
      columns[next] = column;
      csr.values[next++] = value;
    }
  }
  std::fill(columns + next, columns + end, -1);
  return next;
}

/// Asks for huge pages before the memory is touched: faulting it in takes longer than filling it.
template <class T>
void resize_large(std::vector<T>& array, std::size_t size) {
  constexpr std::size_t page = 4096;
  array.reserve(size);
  char* start = reinterpret_cast<char*>(array.data());
  const std::size_t skip = -reinterpret_cast<std::uintptr_t>(start) % page;
  if (size * sizeof(T) > 1024 * page) madvise(start + skip, size * sizeof(T) - skip, MADV_HUGEPAGE);
  array.resize(size);
}

/// Closes the gaps that summed duplicates left.
template <class T>
void close_gaps(CsrMatrix<T>& csr) {
  std::int64_t next = 0;
  std::int64_t e = 0;
  for (std::size_t r = 1; r <= csr.rows; ++r) {
    for (; e < csr.row_offsets[r]; ++e) {
      if (csr.columns[e] < 0) continue;
      csr.columns[next] = csr.columns[e];
      csr.values[next++] = csr.values[e];
    }
    csr.row_offsets[r] = next;
  }
  csr.columns.resize(next);
  csr.values.resize(next);
}

}  // namespace

template <class T, class Index>
std::optional<std::pair<Index, Index>> listed_with_its_mirror(
    const TripletPieces<T, Index>& pieces) {
  using Position = std::pair<Index, Index>;
  std::atomic<bool> has_lower = false;
  std::atomic<bool> has_upper = false;
  in_parallel(pieces.size() > 4 ? cpu_threads() : 1, pieces.size(), [&](std::size_t p) {
    const auto& piece = pieces[p];
    if (std::any_of(piece.begin(), piece.end(), [](auto e) { return e.row > e.column; }))
      has_lower = true;
    if (std::any_of(piece.begin(), piece.end(), [](auto e) { return e.row < e.column; }))
      has_upper = true;
  });
  if (!has_lower || !has_upper) return std::nullopt;
  std::vector<Position> mirrors;
  for (const auto& piece : pieces) {
    for (const auto& [row, column, value] : piece) {
      if (row < column) mirrors.emplace_back(column, row);
    }
  }
  std::sort(mirrors.begin(), mirrors.end());
  for (const auto& piece : pieces) {
    for (const auto& [row, column, value] : piece) {
      const Position at(row, column);
      if (std::binary_search(mirrors.begin(), mirrors.end(), at)) return at;
    }
  }
  return std::nullopt;
}

// Each thread owns a range of rows and picks their entries out of the pieces that reach it. That
// needs no atomics, and keeps duplicates in file order, so their sum is the same at any thread
// count.
template <class T>
CsrMatrix<T> assemble(const Header& header, TripletPieces<T> pieces) {
  const int threads = threads_for(header.entries * sizeof(Triplet<T>));
  const auto rows = static_cast<std::int64_t>(header.rows);
  std::vector<std::pair<std::int32_t, std::int32_t>> reach(pieces.size(),
                                                           {highest<std::int32_t>, -1});
  in_parallel(threads, pieces.size(), [&](std::size_t p) {
    auto [least, most] = reach[p];
    for (const auto& entry : pieces[p]) {
      const std::int32_t other = header.symmetry != Symmetry::general ? entry.column : entry.row;
      least = std::min({least, entry.row, other});
      most = std::max({most, entry.row, other});
    }
    reach[p] = {least, most};
  });
  const auto each_range = [&](auto f) {
    in_parallel(threads, threads,
                [&](std::int64_t t) { f(rows * t / threads, rows * (t + 1) / threads); });
  };

  CsrMatrix<T> csr{header.rows, header.cols, std::vector<std::int64_t>(rows + 1), {}, {}};
  std::int64_t* next = csr.row_offsets.data() + 1;  // First counts, then starts, and at last ends.
  each_range([&](std::int64_t first, std::int64_t last) {
    each_entry(header, pieces, reach, first, last,
               [&](std::int32_t row, std::int32_t, T) { ++next[row]; });
  });
  std::int64_t total = 0;
  for (std::int64_t r = 0; r < rows; ++r) total += std::exchange(next[r], total);
  in_parallel(threads, 2, [&](int which) {
    which == 0 ? resize_large(csr.columns, total) : resize_large(csr.values, total);
  });
  each_range([&](std::int64_t first, std::int64_t last) {
    each_entry(header, pieces, reach, first, last,
               [&](std::int32_t row, std::int32_t column, T value) {
                 csr.columns[next[row]] = column;
                 csr.values[next[row]++] = value;
               });
  });
  pieces = {};

  std::atomic<bool> has_gaps = false;
  each_range([&](std::int64_t first, std::int64_t last) {
    std::vector<std::pair<std::int32_t, T>> scratch;
    for (std::int64_t r = first; r < last; ++r) {
      if (tidy_row(csr, csr.row_offsets[r], next[r], scratch) != next[r]) has_gaps = true;
    }
  });
  if (has_gaps) close_gaps(csr);
  return csr;
}

#define KILN_INSTANTIATE(T, Index)                                        \
  template std::optional<std::pair<Index, Index>> listed_with_its_mirror( \
      const TripletPieces<T, Index>&);
KILN_INSTANTIATE(float, std::int32_t)
KILN_INSTANTIATE(double, std::int32_t)
KILN_INSTANTIATE(float, std::int64_t)
KILN_INSTANTIATE(double, std::int64_t)
#undef KILN_INSTANTIATE
template CsrMatrix<float> assemble(const Header&, TripletPieces<float>);
template CsrMatrix<double> assemble(const Header&, TripletPieces<double>);

}  // namespace kiln::detail
