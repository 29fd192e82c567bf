#include "mpi/share.hpp"

#include <numeric>

#include "ranks/collectives.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

using std::int64_t;

void require_narrow(std::size_t count, const char* what) {
  if (count > highest<std::int32_t>)
    fail("a rank takes at most ", highest<std::int32_t>, what, ", not ", count, "; use more ranks");
}

/// The elements themselves, or a copy of those on a GPU.
template <class T>
class OnHost : public std::span<const T> {
 public:
  OnHost(View<const T> view, const char* name) {
    check_memory("SparseMatrix", name, view);
    const bool is_there = view.device() == Device::cpu();
    if (!is_there) copy_ = view.to_host();
    std::span<const T>::operator=({is_there ? view.data() : copy_.data(), view.size()});
  }

 private:
  std::vector<T> copy_;
};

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
  if (given.cols > std::size_t{highest<int64_t>}) fail(given.cols, " columns are too many");
  for (std::size_t e = 0; e < columns.size(); ++e) {
    if (columns[e] < base || columns[e] - base >= int64_t(given.cols))
      fail("the column of entry ", e, " is out of range: the matrix has ", given.cols,
           " columns, numbered from ", base);
  }
}

}  // namespace

Split::Split(std::vector<int64_t> starts, int rank) : starts_(std::move(starts)), rank_(rank) {
  require_narrow(count(), " rows or columns");
}

Split Split::for_columns(int64_t cols) const {
  if (cols == total()) return *this;
  std::vector<int64_t> starts(starts_.size());
  const int64_t ranks = std::ssize(starts) - 1;
  for (int64_t k = 0; k <= ranks; ++k) starts[k] = cols / ranks * k + std::min(k, cols % ranks);
  return {std::move(starts), rank_};
}

Ghosts::Ghosts(std::vector<int64_t> columns) {
  std::ranges::sort(columns);
  columns_.assign(columns.begin(), std::unique(columns.begin(), columns.end()));
  require_narrow(columns_.size(), " columns of other ranks");
}

template <class T>
Share<T> share_of_rows(Ranks& ranks, const CsrView<T, int64_t>& given) {
  const OnHost offsets(given.row_offsets, "row_offsets");
  const OnHost columns(given.columns, "columns");
  const OnHost values(given.values, "values");
  check(given, offsets, columns);
  require_same(ranks, "the matrix's type and columns", text_of(type_of<T>, ", ", given.cols));
  std::vector<int64_t> starts = gather_all(ranks, int64_t(given.rows));
  starts.push_back(0);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), int64_t{0});
  const Split rows(std::move(starts), ranks.rank());
  const Split cols = rows.for_columns(int64_t(given.cols));

  const int base = given.index_base;
  std::vector<int64_t> foreign;
  for (const int64_t column : columns) {
    if (!cols.owns(column - base)) foreign.push_back(column - base);
  }
  const std::size_t border_entries = foreign.size();
  Share<T> share{rows, cols, Ghosts(std::move(foreign))};
  const auto shape = [&](CsrMatrix<T>& part, std::size_t width, std::size_t entries) {
    part.rows = given.rows;
    part.cols = width;
    part.row_offsets.reserve(given.rows + 1);
    part.columns.reserve(entries);
    part.values.reserve(entries);
  };
  shape(share.own, cols.count(), columns.size() - border_entries);
  shape(share.border, share.ghosts.columns().size(), border_entries);
  for (std::size_t r = 0; r < given.rows; ++r) {
    for (int64_t e = offsets[r] - base; e < offsets[r + 1] - base; ++e) {
      const int64_t column = columns[e] - base;
      CsrMatrix<T>& part = cols.owns(column) ? share.own : share.border;
      part.columns.push_back(cols.owns(column) ? std::int32_t(column - cols.first())
                                               : share.ghosts.index_of(column));
      part.values.push_back(values[e]);
    }
    for (CsrMatrix<T>* part : {&share.own, &share.border})
      part->row_offsets.push_back(std::ssize(part->columns));
  }
  return share;
}

template Share<float> share_of_rows(Ranks&, const CsrView<float, int64_t>&);
template Share<double> share_of_rows(Ranks&, const CsrView<double, int64_t>&);

}  // namespace kiln::detail
