// Matrices and vectors from entries of any rank, new values, and files of vectors.
#include "tests/mpi/support.hpp"

namespace kiln::test {
namespace {

using std::int64_t;

/// This rank's halves of the entries, which are dealt out at random, and one that is left out.
struct Dealt {
  explicit Dealt(const CsrMatrix<double>& csr) {
    for (std::size_t i = 0; i < csr.rows; ++i) {
      for (auto e = csr.row_offsets[i]; e < csr.row_offsets[i + 1]; ++e) {
        for (const int half : {0, 1}) {
          if (scramble(2 * e + half) % world().size != std::size_t(world().rank)) continue;
          rows.push_back(int64_t(i));
          columns.push_back(csr.columns[e]);
          values.push_back(csr.values[e] / 2);
        }
      }
    }
  }

  mpi::SparseMatrix<double> assembled(const CsrMatrix<double>& csr, const SparseOptions& options,
                                      Device device) const {
    const auto i = on(device, rows);
    const auto j = on(device, columns);
    const auto v = on(device, values);
    return mpi::SparseMatrix<double>::from_triplets(
        MPI_COMM_WORLD, own_rows(csr).row_offsets.size() - 1, csr.cols, i, j, v, options, device);
  }

  std::vector<int64_t> rows{-1}, columns{0};
  std::vector<double> values{NAN};
};

CsrMatrix<double> with_other_values(CsrMatrix<double> csr) {
  csr.values = noise<double>(csr.nnz(), 7);
  return csr;
}

}  // namespace

DEVICE_TEST("a matrix is assembled from entries in any rank's rows, and takes new ones") {
  for (const auto& csr :
       {diffusion(9), make(40, 23, [](auto r) { return r % 5; }, anywhere), diffusion(1)}) {
    for (const bool merges : {false, true}) {
      auto matrix = Dealt(csr).assembled(
          csr, {.replaceable = true, .merge_duplicates = merges, .skip_negative = true}, device);
      check_product(matrix, csr);
      CHECK((merges ? matrix.nnz() <= csr.nnz() : matrix.nnz() == 2 * csr.nnz()));
      matrix.replace_values(on(device, Dealt(with_other_values(csr)).values));
      check_product(matrix, with_other_values(csr));
    }
  }
  const auto csr = diffusion(4);
  Dealt dealt(csr);
  CHECK_ERROR("element 0 of the row indices is -1", dealt.assembled(csr, {}, device));
  auto fixed = dealt.assembled(csr, {.skip_negative = true}, device);
  CHECK_ERROR("replaceable", fixed.replace_values(on(device, dealt.values)));
  dealt.columns[0] = world().is_last() ? 16 : 0;
  CHECK_ERROR("is 16, but must be 0 to 15", dealt.assembled(csr, {.skip_negative = true}, device));
}

DEVICE_TEST("new values come in the order of the first, on all ranks or on none") {
  auto csr = make(90, 90, [](auto r) { return r % 9; }, anywhere);
  std::ranges::fill(csr.values, 1);
  auto ones = split(csr, device);
  CHECK_ERROR("replaceable", ones.replace_values(on(device, own_rows(csr).values)));
  csr.values.front() = 2;  // All other parts still hold only ones.
  auto matrix = split(csr, device);
  const auto other = with_other_values(csr);
  std::vector<double> values = own_rows(other).values;
  if (world().is_last()) values.push_back(0);
  CHECK_ERROR("this rank gave", matrix.replace_values(on(device, values)));
  check_product(matrix, csr);
  matrix.replace_values(on(device, own_rows(other).values));
  check_product(matrix, other);

  const SharedFolder folder;
  std::ostringstream text;
  write_matrix_market(text, diffusion(7));
  auto read = mpi::read_matrix_market<double>(MPI_COMM_WORLD, folder.write(text.str()), {}, device);
  const auto changed = with_other_values(diffusion(7));
  read.replace_values(on(device, rows_of(changed, read.first_row(), read.local_rows()).values));
  check_product(read, changed);
}

DEVICE_TEST("a vector is assembled from the entries of all ranks") {
  const auto matrix = split(diffusion(3), device);
  const auto indices = on<int64_t>(device, {8, 0, -1, 8, world().rank});
  const auto values = on<double>(device, {1, 2, NAN, 4, 0.5});
  std::vector<double> wanted(9);
  wanted[8] = 5 * world().size;
  wanted[0] = 2 * world().size;
  for (int rank = 0; rank < world().size; ++rank) wanted.at(rank) += 0.5;
  CHECK(whole_of(matrix, mpi::assemble_vector(matrix, indices, values)) == wanted);
  const auto outside = on<int64_t>(device, {world().is_last() ? 9 : 0});
  CHECK_ERROR("must be 0 to 8", mpi::assemble_vector(matrix, outside, values.subview(0, 1)));
}

DEVICE_TEST("vectors go to a file and come back with their bits") {
  const SharedFolder folder;
  const std::string path = folder.path + "/x.mtx";
  const auto matrix = split(make(50, 3, [](auto /*r*/) { return 1; }, anywhere), device);
  const std::vector<double> whole = noise<double>(50);
  const auto share = on(device, slice(whole, matrix.first_row(), matrix.local_rows()));
  mpi::write_matrix_market(MPI_COMM_WORLD, path, share);
  CHECK(same_bits(read_matrix_market_vector<double>(path), whole));
  CHECK(same_bits(mpi::read_matrix_market_vector(matrix, path).to_host(), share.to_host()));

  const auto read = [&](const std::string& rest) {
    return mpi::read_matrix_market_vector(
        matrix, folder.write("%%MatrixMarket matrix coordinate real general\n" + rest));
  };
  CHECK(read("1 3 2\n1 3 5\n1 1 7\n").to_host() ==
        slice<double>({7, 0, 5}, matrix.first_col(), matrix.local_cols()));
  CHECK_ERROR("one column or one row", read("2 25 0\n"));
  CHECK_ERROR("has 4 elements, but the matrix is 50 by 3", read("4 1 0\n"));
  CHECK_ERROR("cannot be written", mpi::write_matrix_market(MPI_COMM_WORLD, path + "/x", share));
}

}  // namespace kiln::test
