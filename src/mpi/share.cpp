#include "mpi/share.hpp"

#include "ranks/collectives.hpp"

namespace kiln::detail {
namespace {

using std::int64_t;

template <class T>
void check(const CsrView<T, int64_t>& given, std::span<const int64_t> offsets,
           std::span<const int64_t> columns) {
  const int base = given.index_base;
  if (base != 0 && base != 1) fail("index_base is ", base, "; use 0 or 1");
  if (offsets.empty()) fail("the row offsets are empty; a rank without rows has the one offset 0");
  if (offsets.size() != given.rows + 1)
    fail(given.rows, " rows need ", given.rows + 1, " row offsets, not ", offsets.size());
  if (columns.size() != given.values.size())
    fail("there are ", columns.size(), " column indices but ", given.values.size(),
         " values; the lengths must be equal");
  if (offsets.front() != base || !std::ranges::is_sorted(offsets) ||
      offsets.back() != std::ssize(columns) + base)
    fail("bad CSR row offsets: on each rank they must start at ", base, ", never fall, and end at ",
         columns.size() + base);
  for (std::size_t e = 0; e < columns.size(); ++e) {
    if (columns[e] < base || std::size_t(columns[e] - base) >= given.cols)
      fail("the column of entry ", e, " is out of range: the matrix has ", given.cols,
           " columns, numbered from ", base);
  }
}

}  // namespace

std::pair<Split, Split> splits_of(const std::shared_ptr<Ranks>& ranks, Type type,
                                  std::size_t own_rows, std::size_t cols) {
  if (cols > std::size_t{highest<int64_t>}) fail(cols, " columns are too many");
  require_same(*ranks, "the matrix's type and columns", text_of(type, ", ", cols));
  const Split rows = Split::of_counts(ranks, own_rows);
  return {rows, rows.for_columns(int64_t(cols))};
}

template <class T>
Share<T> share_of_rows(const std::shared_ptr<Ranks>& ranks, const CsrView<T, int64_t>& given,
                       Device device) {
  const OnHost offsets(given.row_offsets, "SparseMatrix", "row_offsets");
  const OnHost columns(given.columns, "SparseMatrix", "columns");
  const OnHost values(given.values, "SparseMatrix", "values");
  check(given, offsets, columns);
  const auto [rows, cols] = splits_of(ranks, type_of<T>, given.rows, given.cols);

  const int base = given.index_base;
  std::vector<int64_t> foreign;
  for (const int64_t column : columns) {
    if (!cols.owns(column - base)) foreign.push_back(column - base);
  }
  const std::size_t border_entries = foreign.size();
  Share<T> share{rows, Window::of(cols, device, std::move(foreign))};
  const GhostFinder finder(*share.cols);
  share.of_border.reserve(border_entries);
  const auto shape = [&](CsrMatrix<T>& part, std::size_t width, std::size_t entries) {
    part.rows = given.rows;
    part.cols = width;
    part.row_offsets.reserve(given.rows + 1);
    part.columns.reserve(entries);
    part.values.reserve(entries);
  };
  shape(share.own, cols.count(), columns.size() - border_entries);
  shape(share.border, share.cols->ghosts().size(), border_entries);
  for (std::size_t r = 0; r < given.rows; ++r) {
    for (int64_t e = offsets[r] - base; e < offsets[r + 1] - base; ++e) {
      const int64_t column = columns[e] - base;
      CsrMatrix<T>& part = cols.owns(column) ? share.own : share.border;
      part.columns.push_back(cols.owns(column) ? std::int32_t(column - cols.first())
                                               : finder.ghost_of(column));
      part.values.push_back(values[e]);
      if (&part == &share.border) share.of_border.push_back(e);
    }
    for (CsrMatrix<T>* part : {&share.own, &share.border})
      part->row_offsets.push_back(std::ssize(part->columns));
  }
  return share;
}

template Share<float> share_of_rows(const std::shared_ptr<Ranks>&, const CsrView<float, int64_t>&,
                                    Device);
template Share<double> share_of_rows(const std::shared_ptr<Ranks>&, const CsrView<double, int64_t>&,
                                     Device);

}  // namespace kiln::detail
