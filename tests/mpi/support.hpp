// What the tests across ranks share. All ranks run every case, so no case may stop early on one.
#pragma once

#include <kiln/mpi.hpp>

#include "tests/unit/sparse_support.hpp"

namespace kiln::test {

using detail::highest;

struct World {
  int rank;
  int size;
  bool is_last() const { return rank == size - 1; }
};
const World& world();

/// What this rank has sent to each since the last call.
struct Sent {
  std::size_t messages = 0;
  std::size_t bytes = 0;
};
std::vector<Sent> take_sent();

/// If positive, it counts this thread's calls of operator new, and the last one fails.
extern thread_local long allocations_left;

/// The second of every three ranks gets no rows, and the others unequal shares.
inline std::size_t uneven_start(std::size_t rows, int rank) {
  const auto weight_before = [](int end) {
    std::size_t weight = 0;
    for (int k = 0; k < end; ++k) weight += k % 3 == 1 && world().size > 2 ? 0 : k + 2;
    return weight;
  };
  return rows * weight_before(rank) / weight_before(world().size);
}

template <class T>
std::vector<T> slice(const std::vector<T>& whole, std::size_t first, std::size_t count) {
  return {whole.begin() + first, whole.begin() + first + count};
}

template <class T>
mpi::CsrRows<T> rows_of(const CsrMatrix<T>& csr, std::size_t first, std::size_t count) {
  mpi::CsrRows<T> rows{csr.cols, slice(csr.row_offsets, first, count + 1), {}, {}};
  const std::int64_t begin = rows.row_offsets.front();
  const std::int64_t end = rows.row_offsets.back();
  for (std::int64_t& offset : rows.row_offsets) offset -= begin;
  rows.columns.assign(csr.columns.begin() + begin, csr.columns.begin() + end);
  rows.values = slice(csr.values, begin, end - begin);
  return rows;
}

template <class T>
mpi::CsrRows<T> own_rows(const CsrMatrix<T>& csr) {
  const std::size_t first = uneven_start(csr.rows, world().rank);
  return rows_of(csr, first, uneven_start(csr.rows, world().rank + 1) - first);
}

template <class T>
mpi::SparseMatrix<T> split(const CsrMatrix<T>& csr, Device device) {
  return {MPI_COMM_WORLD, own_rows(csr), {}, device};
}

/// From the ranks' shares of rows, by MPI's own means.
template <class T>
std::vector<T> whole_of(const mpi::SparseMatrix<T>& matrix, const DeviceVec<T>& share) {
  std::vector<T> whole(matrix.rows());
  share.copy_to_host({whole.data() + matrix.first_row(), matrix.local_rows()});
  MPI_Allreduce(MPI_IN_PLACE, whole.data(), int(whole.size() * sizeof(T)), MPI_BYTE, MPI_BOR,
                MPI_COMM_WORLD);
  return whole;
}

/// In the Euclidean norm, relative to that of `wanted`.
inline bool is_near(const std::vector<double>& found, const std::vector<double>& wanted,
                    double tolerance) {
  double off = 0;
  double whole = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    off += std::pow(found[i] - wanted[i], 2);
    whole += std::pow(wanted[i], 2);
  }
  return std::sqrt(off) <= tolerance * std::sqrt(whole);
}

template <class T>
bool is_same_on_all(const T& value) {
  T first = value;
  MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD);
  return detail::bits_of(first) == detail::bits_of(value);
}

/// Rank 0's temporary folder, known to all.
class SharedFolder {
  TemporaryFolder own_;

 public:
  SharedFolder() {
    path.resize(4096);
    MPI_Bcast(path.data(), int(path.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
    path.resize(path.find('\0'));
  }

  /// Returns the file's path.
  std::string write(const std::string& content) const {
    MPI_Barrier(MPI_COMM_WORLD);
    if (world().rank == 0) own_.write("file.mtx", content);
    MPI_Barrier(MPI_COMM_WORLD);
    return path + "/file.mtx";
  }

  std::string path = own_.path;
};

/// Twice, since a product must leave nothing behind for the next.
template <class T>
void check_product(const mpi::SparseMatrix<T>& matrix, const CsrMatrix<T>& csr) {
  for (const int seed : {1, 2}) {
    const std::vector<T> x = noise<T>(csr.cols, seed);
    const auto share = on(matrix.device(), slice(x, matrix.first_col(), matrix.local_cols()));
    const std::string mistake =
        harness::SparseReference<T>(csr, x).verify(whole_of(matrix, mpi::spmv(matrix, share)));
    CHECK_MESSAGE(mistake.empty(), mistake);
  }
}

}  // namespace kiln::test
