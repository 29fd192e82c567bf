// Reads and writes vectors across ranks. Rank 0 alone opens the file.
#include "io/column.hpp"
#include "mpi/matrix.hpp"
#include "mpi/share.hpp"

namespace kiln::detail {
namespace {

using std::int64_t;

/// The entries of a matrix with one column or one row, each with its place in that.
template <class T>
std::pair<std::vector<int64_t>, std::vector<T>> elements_of(const Share<T>& share) {
  std::vector<int64_t> indices;
  std::vector<T> values;
  for (const CsrMatrix<T>* part : {&share.own, &share.border}) {
    for (int64_t r = 0; r < int64_t(part->rows); ++r) {
      for (int64_t e = part->row_offsets[r]; e < part->row_offsets[r + 1]; ++e) {
        const int64_t column = part == &share.own ? share.cols->split().first() + part->columns[e]
                                                  : share.cols->ghosts()[part->columns[e]];
        indices.push_back(share.rows.first() + r + column);
      }
    }
    values.insert(values.end(), part->values.begin(), part->values.end());
  }
  return {std::move(indices), std::move(values)};
}

template <class T>
std::vector<T> read_share(const SplitMatrix<T>& matrix, const std::string& path) {
  const Share<T> file = share_of_file<T>(matrix.rows().ranks(), path, Device::cpu());
  const int64_t rows = file.rows.total();
  const int64_t cols = file.cols->split().total();
  if (rows != 1 && cols != 1)
    fail(path, ": a vector has one column or one row, but this is ", rows, " by ", cols);
  const Split& split = rows * cols == matrix.rows().total() ? matrix.rows() : matrix.cols().split();
  if (rows * cols != split.total())
    fail(path, ": the vector has ", rows * cols, " elements, but the matrix is ",
         matrix.rows().total(), " by ", split.total());
  const auto [indices, values] = elements_of(file);
  const Route route(split, indices, [](std::size_t /*k*/) { return true; });
  const std::vector<int64_t> at = route.deliver<int64_t>(indices);
  const std::vector<T> arrived = route.deliver<T>(values);
  std::vector<T> share(split.count());
  for (std::size_t k = 0; k < at.size(); ++k) share[at[k] - split.first()] = arrived[k];
  return share;
}

/// Rank 0 asks for one share after another, so it holds only one at a time.
template <class T>
void write_shares(const std::shared_ptr<Ranks>& ranks, const std::string& path,
                  View<const T> share) {
  const OnHost own(share, "write_matrix_market", "share");
  require_same(*ranks, "the file and its type", text_of(path, " as ", type_of<T>));
  const Split split = Split::of_counts(ranks, own.size());
  char request = 0;
  if (ranks->rank() > 0) {
    receive_from(*ranks, {0, &request, 1});
    return send_to(*ranks, {0, own.data(), own.size_bytes()});
  }
  std::vector<T> arrived;
  write_column<T>(path, split.total(), ranks->size(), [&](int rank) -> std::span<const T> {
    if (rank == 0) return own;
    arrived.resize(split.start_of(rank + 1) - split.start_of(rank));
    send_to(*ranks, {rank, &request, 1});
    receive_from(*ranks, message_with(rank, arrived));
    return arrived;
  });
}

}  // namespace

void write_across(MPI_Comm comm, const std::string& path, const Range& share) {
  const std::shared_ptr<Ranks> ranks = MpiRanks::of(comm);
  const auto write = [&]<class T>(const T* data) {
    ranks->together([&] { write_shares<T>(ranks, path, {data, share.size, share.device}); });
  };
  if (share.type == Type::f32) write(static_cast<const float*>(share.data));
  else write(static_cast<const double*>(share.data));
}

}  // namespace kiln::detail

namespace kiln::mpi {

template <class T>
DeviceVec<T> read_matrix_market_vector(const SparseMatrix<T>& matrix, const std::string& path) {
  const detail::SplitMatrix<T>& split = *detail::RankMatrix<T>::of(matrix).split;
  DeviceVec<T> share;
  split.ranks().together(
      [&] { share = DeviceVec<T>::from_host(detail::read_share(split, path), split.device()); });
  return share;
}

template DeviceVec<float> read_matrix_market_vector(const SparseMatrix<float>&, const std::string&);
template DeviceVec<double> read_matrix_market_vector(const SparseMatrix<double>&,
                                                     const std::string&);

}  // namespace kiln::mpi
