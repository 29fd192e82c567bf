#include "mpi/matrix.hpp"

#include <kiln/kiln_patterns.hpp>

#include "ranks/collectives.hpp"
#include "runtime/step.hpp"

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

template <class T, class Make>
std::shared_ptr<SplitMatrix<T>> build(MPI_Comm comm, const SparseOptions& options,
                                      std::optional<Device> given, Make make_share) {
  const auto ranks = Ranks::of(comm);
  std::shared_ptr<SplitMatrix<T>> matrix;
  ranks->together([&] {
    const Device device = given ? *given : ranks->node().device();
    // Else their scalars could round differently, and the ranks stop at different iterations.
    require_same(*ranks, "the kind of device", device == Device::cpu() ? "the CPU" : "a GPU");
    matrix = std::make_shared<SplitMatrix<T>>(ranks, make_share(*ranks), options, device);
  });
  return matrix;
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
  const Device device = matrix.own.device();
  check_vector("x", x, matrix.cols.count(), " columns", device);
  check_vector("y", y, matrix.rows.count(), " rows", device);
  if (queue.device() != device)
    fail("spmv: the queue is on ", queue.device(), " but the matrix is on ", device);
  matrix.halo.in_turn(queue, [&] { matrix.multiply(queue, x, y); });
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

template <class T>
SplitMatrix<T>::SplitMatrix(std::shared_ptr<Ranks> all, Share<T> share,
                            const SparseOptions& options, Device device)
    : ranks(std::move(all)),
      rows(std::move(share.rows)),
      cols(std::move(share.cols)),
      ghosts(std::move(share.ghosts)),
      own(std::exchange(share.own, {}), options, device),
      border_rows(DeviceVec<int64_t>::from_host(drop_empty_rows(share.border), device)),
      border(std::exchange(share.border, {}), options, device),
      border_part(border.rows(), device),
      halo(*ranks, cols, ghosts, type_of<T>, device),
      queue(device),
      entries(own.nnz() + border.nnz()) {
  add_up<std::uint64_t>(*ranks, {&entries, 1});
}

template <class T>
void SplitMatrix<T>::multiply_border(Queue& on, View<const T> ghost_values) {
  kiln::spmv(on, border, ghost_values, border_part);
}

template <class T>
void SplitMatrix<T>::multiply(Queue& on, View<const T> x, View<T> y) {
  multiply_border(on, exchange(on, x, [&] { kiln::spmv(on, own, x, y); }));
  add_border_part(on, y);
}

template class SplitMatrix<float>;
template class SplitMatrix<double>;

}  // namespace kiln::detail

namespace kiln::mpi {

using detail::Ranks;
using detail::SplitMatrix;

template <class T>
SparseMatrix<T>::SparseMatrix(MPI_Comm comm, const CsrView<T, std::int64_t>& rows,
                              const SparseOptions& options, std::optional<Device> device)
    : state_(detail::build<T>(comm, options, device,
                              [&](Ranks& ranks) { return detail::share_of_rows(ranks, rows); })) {}

template <class T>
SparseMatrix<T>::SparseMatrix(MPI_Comm comm, const CsrRows<T>& rows, const SparseOptions& options,
                              std::optional<Device> device)
    : SparseMatrix(comm, detail::view_of(rows), options, device) {}

template <class T>
SparseMatrix<T> read_matrix_market(MPI_Comm comm, const std::string& path,
                                   const SparseOptions& options, std::optional<Device> device) {
  return SplitMatrix<T>::handle(detail::build<T>(
      comm, options, device, [&](Ranks& ranks) { return detail::share_of_file<T>(ranks, path); }));
}

// clang-format off
template <class T> std::size_t SparseMatrix<T>::rows() const { return state_->rows.total(); }
template <class T> std::size_t SparseMatrix<T>::cols() const { return state_->cols.total(); }
template <class T> std::size_t SparseMatrix<T>::nnz() const { return state_->entries; }
template <class T> Device SparseMatrix<T>::device() const { return state_->own.device(); }
template <class T> std::size_t SparseMatrix<T>::first_row() const { return state_->rows.first(); }
template <class T> std::size_t SparseMatrix<T>::local_rows() const { return state_->rows.count(); }
template <class T> std::size_t SparseMatrix<T>::first_col() const { return state_->cols.first(); }
template <class T> std::size_t SparseMatrix<T>::local_cols() const { return state_->cols.count(); }
template <class T> std::size_t SparseMatrix<T>::ghosts() const { return state_->border.cols(); }
// clang-format on

/// Rows that were given with their columns sorted come back so.
template <class T>
CsrRows<T> SparseMatrix<T>::to_host() const {
  const CsrMatrix<T> own = state_->own.to_host();
  const CsrMatrix<T> border = state_->border.to_host();
  const std::vector<std::int64_t> border_rows = state_->border_rows.to_host();
  const std::vector<std::int64_t>& ghost_columns = state_->ghosts.columns();
  const std::int64_t first = state_->cols.first();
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
    put_border_below(state_->cols.total());
    csr.row_offsets.push_back(std::ssize(csr.columns));
  }
  return csr;
}

template <class T>
void spmv(Queue& queue, const SparseMatrix<T>& matrix, detail::Given<View<const T>> x,
          detail::Given<View<T>> y) {
  SplitMatrix<T>& split = SplitMatrix<T>::of(matrix);
  split.ranks->together([&] { detail::checked_product(queue, split, x, y); });
}

template <class T>
DeviceVec<T> spmv(const SparseMatrix<T>& matrix, detail::Given<View<const T>> x) {
  SplitMatrix<T>& split = SplitMatrix<T>::of(matrix);
  DeviceVec<T> y;
  split.ranks->together([&] {
    y = DeviceVec<T>::uninitialized(matrix.local_rows(), matrix.device());
    detail::wait_for_all_queues(matrix.device());
    detail::checked_product<T>(split.queue, split, x, y);
    split.queue.wait();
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

}  // namespace kiln::mpi
