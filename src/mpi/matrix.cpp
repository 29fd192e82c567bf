#include "mpi/matrix.hpp"

#include "mpi/share.hpp"

namespace kiln::detail {
namespace {

using std::int64_t;

/// Returns the rows that are left.
template <class T>
std::vector<int64_t> drop_empty_rows(CsrMatrix<T>& csr) {
  std::vector<int64_t> kept;
  for (int64_t r = 0; r < int64_t(csr.rows); ++r) {
    if (csr.row_offsets[r + 1] > csr.row_offsets[r]) kept.push_back(r);
  }
  csr.rows = kept.size();
  csr.row_offsets.erase(std::unique(csr.row_offsets.begin(), csr.row_offsets.end()),
                        csr.row_offsets.end());
  return kept;
}

template <class T>
RankMatrix<T> laid_out(Share<T> share, const SparseOptions& options) {
  Ranks& ranks = share.cols->ranks();
  const Device device = share.cols->device();
  const auto has_only_ones = [](const CsrMatrix<T>& part) {
    return std::ranges::all_of(part.values, [](T value) { return value == 1; });
  };
  const bool has_values = on_any(ranks, !has_only_ones(share.own) || !has_only_ones(share.border));
  const auto part_of = [&](CsrMatrix<T>& part) {
    SparseOptions own = options;  // A part may hold only ones where the matrix does not.
    own.replaceable |= has_values && has_only_ones(part);
    return SparseMatrix<T>(std::exchange(part, {}), own, device);
  };
  const std::size_t given = share.own.nnz() + share.border.nnz();
  auto border_rows = DeviceVec<int64_t>::from_host(drop_empty_rows(share.border), device);
  SparseMatrix<T> own = part_of(share.own);
  return {std::make_shared<SplitMatrix<T>>(share.rows, share.cols, std::move(own),
                                           std::move(border_rows), part_of(share.border)),
          options.replaceable || (has_values && !options.merge_duplicates), given,
          DeviceVec<int64_t>::from_host(share.of_border, device)};
}

void check_vector(const char* name, const Range& vector, int64_t size, const char* unit,
                  Device device) {
  if (int64_t(vector.size) != size)
    fail("spmv: '", name, "' has ", vector.size, " elements but this rank has ", size, unit);
  if (vector.size > 0 && vector.device != device)
    fail("spmv: '", name, "' is on ", vector.device, " but the matrix is on ", device,
         "; copy it there first");
  check_memory("spmv", name, vector);
}

template <class T>
void checked_product(Queue& queue, SplitMatrix<T>& matrix, View<const T> x, View<T> y) {
  const Device device = matrix.device();
  check_vector("x", x, matrix.cols().split().count(), " columns", device);
  check_vector("y", y, matrix.rows().count(), " rows", device);
  if (queue.device() != device)
    fail("spmv: the queue is on ", queue.device(), " but the matrix is on ", device);
  const auto multiply = [&] { matrix.multiply(queue, x, y); };
  if (const auto* outside = matrix.outside()) outside->halo->in_turn(queue, multiply);
  else multiply();
}

template <class T>
CsrView<T, int64_t> view_of(const mpi::CsrRows<T>& csr) {
  const auto host = []<class U>(const std::vector<U>& array) {
    return View<const U>(array.data(), array.size(), Device::cpu());
  };
  return {csr.row_offsets.size() - 1, csr.cols, host(csr.row_offsets), host(csr.columns),
          host(csr.values)};
}

}  // namespace

}  // namespace kiln::detail

namespace kiln::mpi {

using detail::RankMatrix;

template <class T>
SparseMatrix<T>::SparseMatrix(MPI_Comm comm, const CsrView<T, std::int64_t>& rows,
                              const SparseOptions& options, std::optional<Device> device)
    : SparseMatrix(RankMatrix<T>::build(comm, device, [&](const auto& ranks, Device on) {
        return detail::laid_out(detail::share_of_rows(ranks, rows, on), options);
      })) {}

template <class T>
SparseMatrix<T>::SparseMatrix(MPI_Comm comm, const CsrRows<T>& rows, const SparseOptions& options,
                              std::optional<Device> device)
    : SparseMatrix(comm, detail::view_of(rows), options, device) {}

template <class T>
SparseMatrix<T> read_matrix_market(MPI_Comm comm, const std::string& path,
                                   const SparseOptions& options, std::optional<Device> device) {
  return RankMatrix<T>::build(comm, device, [&](const auto& ranks, Device on) {
    return detail::laid_out(detail::share_of_file<T>(ranks, path, on), options);
  });
}

// clang-format off
template <class T> std::size_t SparseMatrix<T>::rows() const { return state_->split->rows().total(); }
template <class T> std::size_t SparseMatrix<T>::cols() const { return state_->split->cols().split().total(); }
template <class T> std::size_t SparseMatrix<T>::nnz() const { return state_->split->total_entries(); }
template <class T> Device SparseMatrix<T>::device() const { return state_->split->device(); }
template <class T> std::size_t SparseMatrix<T>::first_row() const { return state_->split->rows().first(); }
template <class T> std::size_t SparseMatrix<T>::local_rows() const { return state_->split->rows().count(); }
template <class T> std::size_t SparseMatrix<T>::first_col() const { return state_->split->cols().split().first(); }
template <class T> std::size_t SparseMatrix<T>::local_cols() const { return state_->split->cols().count(); }
template <class T> std::size_t SparseMatrix<T>::ghosts() const { return state_->split->cols().ghosts().size(); }
// clang-format on

/// No rank changes its values unless all can.
template <class T>
void SparseMatrix<T>::replace_values(View<const T> values) {
  RankMatrix<T>& matrix = *state_;
  matrix.ranks().together([&] {
    if (!matrix.is_replaceable)
      detail::fail(
          "replace_values: a matrix of ones, of triplets or with merged duplicates takes new "
          "values "
          "only if it is built with SparseOptions::replaceable");
    if (const std::size_t wanted = matrix.route ? matrix.route->size() : matrix.given;
        values.size() != wanted)
      detail::fail("replace_values: this rank gave ", wanted, " entries, not ", values.size());
    detail::check_memory("replace_values", "values", values);
    DeviceVec<T> copy;
    if (matrix.route) {
      const detail::OnHost on_host(values, "replace_values", "values");
      copy = DeviceVec<T>::from_host(matrix.route->template deliver<T>(on_host), device());
      values = copy;
    } else if (values.device() != device()) {
      copy = DeviceVec<T>(values, device());
      values = copy;
    }
    matrix.ranks().agree();
    matrix.split->replace_values(values, matrix.of_border);
  });
}

/// Rows that were given with their columns sorted come back so.
template <class T>
CsrRows<T> SparseMatrix<T>::to_host() const {
  detail::SplitMatrix<T>& split = *state_->split;
  auto* outside = split.outside();
  const CsrMatrix<T> own = split.own().matrix().to_host();
  const CsrMatrix<T> border = outside ? outside->border.matrix().to_host() : CsrMatrix<T>();
  const auto border_rows = outside ? outside->rows.to_host() : std::vector<std::int64_t>();
  const std::vector<std::int64_t>& ghost_columns = split.cols().ghosts();
  const auto first = std::int64_t(first_col());
  CsrRows<T> csr{cols(), {0}, {}, {}};
  const auto put = [&](std::int64_t column, T value) {
    csr.columns.push_back(column);
    csr.values.push_back(value);
  };
  for (std::size_t r = 0, b = 0; r < own.rows; ++r) {
    std::int64_t e = border.row_offsets[b];
    if (b < border.rows && border_rows[b] == std::int64_t(r)) ++b;
    const auto put_border_below = [&](std::int64_t limit) {
      for (; e < border.row_offsets[b] && ghost_columns[border.columns[e]] < limit; ++e)
        put(ghost_columns[border.columns[e]], border.values[e]);
    };
    put_border_below(first);
    for (auto k = own.row_offsets[r]; k < own.row_offsets[r + 1]; ++k)
      put(first + own.columns[k], own.values[k]);
    put_border_below(std::int64_t(cols()));
    csr.row_offsets.push_back(std::ssize(csr.columns));
  }
  return csr;
}

template <class T>
void spmv(Queue& queue, const SparseMatrix<T>& matrix, detail::Given<View<const T>> x,
          detail::Given<View<T>> y) {
  RankMatrix<T>& state = RankMatrix<T>::of(matrix);
  state.ranks().together([&] { detail::checked_product(queue, *state.split, x, y); });
}

template <class T>
DeviceVec<T> spmv(const SparseMatrix<T>& matrix, detail::Given<View<const T>> x) {
  RankMatrix<T>& state = RankMatrix<T>::of(matrix);
  DeviceVec<T> y;
  state.ranks().together([&] {
    y = DeviceVec<T>::uninitialized(matrix.local_rows(), matrix.device());
    detail::wait_for_all_queues(matrix.device());
    detail::checked_product<T>(state.queue, *state.split, x, y);
    state.queue.wait();
  });
  return y;
}

#define KILN_INSTANTIATE(T)                                                                       \
  template class SparseMatrix<T>;                                                                 \
  template SparseMatrix<T> read_matrix_market(MPI_Comm, const std::string&, const SparseOptions&, \
                                              std::optional<Device>);                             \
  template void spmv(Queue&, const SparseMatrix<T>&, detail::Given<View<const T>>,                \
                     detail::Given<View<T>>);                                                     \
  template DeviceVec<T> spmv(const SparseMatrix<T>&, detail::Given<View<const T>>);
KILN_INSTANTIATE(float)
KILN_INSTANTIATE(double)
#undef KILN_INSTANTIATE

}  // namespace kiln::mpi
