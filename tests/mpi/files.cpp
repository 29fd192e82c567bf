#include "tests/mpi/support.hpp"

namespace kiln::test {
namespace {

/// The matrix, or the message, of one process.
void check_file(const std::string& path, Device device) {
  CAPTURE(path);
  const auto read = [&] {
    return mpi::read_matrix_market<double>(MPI_COMM_WORLD, path, {}, device);
  };
  CsrMatrix<double> csr;
  const std::string refusal = error_of([&] { csr = read_matrix_market<double>(path); });
  if (refusal.starts_with(path)) {
    CHECK_ERROR(refusal, read());
    return;
  }
  const auto matrix = read();
  const auto found = matrix.to_host();
  const auto expected = rows_of(csr, matrix.first_row(), matrix.local_rows());
  CHECK((found.cols == csr.cols && matrix.rows() == csr.rows));
  CHECK((found.row_offsets == expected.row_offsets && found.columns == expected.columns));
  CHECK(same_bits(found.values, expected.values));
  check_product(matrix, csr);
}

/// Blocks of the file go to different ranks. Long lines make many of them out of few entries.
template <class Line>
std::string long_file(const std::string& header, int lines, const Line& line) {
  std::string text = "%%MatrixMarket matrix " + header + "\n";
  for (int k = 0; k < lines; ++k) text += line(k) + std::string(1000, ' ') + "\n";
  return text;
}

std::string entry(std::uint64_t row, std::uint64_t column, int k) {
  return std::to_string(row + 1) + " " + std::to_string(column + 1) + " " +
         std::to_string(1 / (k + 1.5));
}

}  // namespace

TEST_CASE("a long file reads as it does in one process, mistakes too") {
  constexpr int lines = 5050;
  const auto anywhere_below = [](int k) {
    const std::uint64_t row = 1 + scramble(k) % 59;
    return entry(row, scramble(~k) % row, k);
  };
  const auto number = [](int k) { return std::to_string(k); };
  const auto but_at = [&](const std::vector<int>& places, const char* instead) {
    return [=](int k) { return std::ranges::count(places, k) > 0 ? instead : anywhere_below(k); };
  };
  const std::string general = "coordinate real general\n60 70 ";
  const SharedFolder folder;
  const auto check = [&](const std::string& header, const auto& line) {
    check_file(folder.write(long_file(header, lines, line)), Device::cpu());
  };
  check(general + "5050", anywhere_below);
  check("coordinate real symmetric\n60 60 5050", anywhere_below);
  check("coordinate real skew-symmetric\n60 60 5050", anywhere_below);
  check("array real general\n50 101", number);
  check("array real symmetric\n100 100", number);
  check("array real skew-symmetric\n101 101", number);
  check(general + "5051", anywhere_below);
  check(general + "1000", anywhere_below);
  check(general + "5050", but_at({200, 4000}, "1 1 x"));
  check(general + "5050", but_at({5049}, "61 1 1"));
  check("coordinate real symmetric\n60 60 5050", but_at({3000}, "1 2 1"));
  check_file(folder.path + "/absent.mtx", Device::cpu());
}

TEST_CASE("a file is balanced by its entries") {
  constexpr int lines = 4200;
  const auto ever_sparser = [](int k) { return entry(k * k / 2000, k, k); };
  const SharedFolder folder;
  const auto matrix = mpi::read_matrix_market<float>(
      MPI_COMM_WORLD,
      folder.write(long_file("coordinate real general\n9000 9000 4200", lines, ever_sparser)), {},
      Device::cpu());
  CHECK(double(matrix.to_host().columns.size()) ==
        doctest::Approx(double(lines) / world().size).epsilon(0.2));
}

TEST_CASE("a file may have columns of 64 bits") {
  const std::int64_t cols = std::int64_t{highest<std::int32_t>} * world().size;
  const SharedFolder folder;
  const auto read = [&](std::int64_t width) {
    const std::string size = "1 " + std::to_string(width);
    const std::string path = folder.write("%%MatrixMarket matrix coordinate real general\n" + size +
                                          " 1\n" + size + " 3\n");
    return mpi::read_matrix_market<float>(MPI_COMM_WORLD, path, {}, Device::cpu());
  };
  const auto matrix = read(cols);
  CHECK(matrix.to_host().columns == std::vector<std::int64_t>(matrix.local_rows(), cols - 1));
  CHECK_ERROR("use more ranks", read(cols + 1));
}

TEST_CASE("the public Matrix Market test files read as they do in one process") {
  std::filesystem::path folder;
  for (const auto& row : shared_rows("matrix-market/expected.csv", folder)) {
    if (!row[0].starts_with("overflow/overflow_dim")) check_file(folder / row[0], Device::cpu());
  }
}

DEVICE_TEST("real matrices have the entries and products of one process") {
  std::filesystem::path folder;
  for (const auto& row : shared_rows("matrices/index.csv", folder))
    check_file(folder / row[0], device);
}

}  // namespace kiln::test
