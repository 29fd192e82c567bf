#include <zlib.h>

#include <cmath>
#include <iterator>
#include <locale>

#include "harness/sparse_reference.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

using Doubles = std::vector<double>;

const std::string general = "%%MatrixMarket matrix coordinate real general\n";

CsrMatrix<double> parse(const std::string& text) {
  const TemporaryFolder folder;
  return read_matrix_market<double>(folder.write("m.mtx", text));
}

Doubles dense(const std::string& text) {
  const CsrMatrix<double> csr = parse(text);
  Doubles all(csr.rows * csr.cols);
  for (std::size_t r = 0; r < csr.rows; ++r) {
    for (auto e = csr.row_offsets[r]; e < csr.row_offsets[r + 1]; ++e)
      all[r * csr.cols + csr.columns[e]] = csr.values[e];
  }
  return all;
}

std::string gzipped(const std::string& text) {
  const TemporaryFolder folder;
  gzFile file = gzopen((folder.path / "z").c_str(), "wb");
  gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
  gzclose(file);
  return read_file(folder.path / "z");
}

std::string tar_member(const std::string& name, const std::string& content, char kind = '0') {
  std::string header(512, '\0');
  header.replace(0, name.size(), name).replace(257, 5, "ustar")[156] = kind;
  std::snprintf(&header[124], 12, "%011o", static_cast<unsigned>(content.size()));
  return header + content + std::string(-content.size() % 512, '\0');
}

Doubles times_ramp(const CsrMatrix<double>& csr, Device device) {
  return spmv(SparseMatrix<double>(csr, device), on(device, harness::ramp<double>(csr.cols)))
      .to_host();
}

}  // namespace

TEST_CASE("the reader takes untidy files") {
  CHECK(dense("\xef\xbb\xbf  %matrixMARKET\tMatrix COORDINATE Real General\r\n% note\r\n\r\n 2 2 "
              "4\r\n1\t1 .45\r\n\n  % between\n+1 2 +1\n2 1 1.5D+02\n2 2 -1e-1") ==
        Doubles{0.45, 1, 150, -0.1});
  const Doubles odd =
      dense(general + "1 5 5\n1 1 inf\n1 2 NaN\n1 3 4.9e-324\n1 4 1e-999\n1 5 -inf\n");
  CHECK((odd[0] == INFINITY && std::isnan(odd[1]) && odd[2] > 0 && odd[3] == 0 &&
         odd[4] == -INFINITY));
  const TemporaryFolder folder;
  CHECK(
      read_matrix_market<float>(folder.write("tiny.mtx", general + "1 1 1\n1 1 1e-60\n")).values ==
      std::vector<float>{0});
  CHECK(parse(general + "0 0 0\n").row_offsets.size() == 1);
}

TEST_CASE("the reader expands every layout and symmetry") {
  const std::string banner = "%%MatrixMarket matrix ";
  CHECK(dense(banner + "coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n") == Doubles{1, 1, 1, 0});
  CHECK(dense(banner + "coordinate integer skew-symmetric\n2 2 1\n2 1 5\n") ==
        Doubles{0, -5, 5, 0});
  CHECK(dense(banner + "array real general\n2 2\n1\n2\n3\n4\n") == Doubles{1, 3, 2, 4});
  CHECK(dense(banner + "array real symmetric\n2 2\n1\n2\n3\n") == Doubles{1, 2, 2, 3});
  CHECK(dense(banner + "array real skew-symmetric\n3 3\n1\n2\n3\n") ==
        Doubles{0, -1, -2, 1, 0, -3, 2, 3, 0});
  const auto summed = parse(general + "2 3 5\n1 3 1\n1 1 0\n1 3 2\n2 2 4\n2 2 4\n");
  CHECK((summed.columns == std::vector{0, 2, 1} && summed.values == Doubles{0, 3, 8}));
}

TEST_CASE("the reader names the file, the line and the cause") {
  CHECK_ERROR("m.mtx:3: too few entries", parse(general + "2 2 2\n1 1 1\n"));
  CHECK_ERROR("m.mtx:5: too many entries", parse(general + "2 2 1\n1 1 1\n\n2 2 1\n"));
  CHECK_ERROR(":3: the row index 0 is out of range", parse(general + "2 2 1\n0 1 1\n"));
  CHECK_ERROR(":3: the column index 3 is out of range", parse(general + "2 2 1\n1 3 1\n"));
  CHECK_ERROR(":3: the value '1,5' has a decimal comma", parse(general + "2 2 1\n1 1 1,5\n"));
  CHECK_ERROR(":3: the column index '1.5' is not a whole number",
              parse(general + "2 2 1\n1 1.5 1\n"));
  CHECK_ERROR(":3: the value is missing", parse(general + "2 2 1\n1 1\n"));
  CHECK_ERROR(":3: there is more on the line", parse(general + "2 2 1\n1 1 1 0\n"));
  CHECK_ERROR(":1: the matrix is complex",
              parse("%%MatrixMarket matrix coordinate complex general\n"));
  CHECK_ERROR(":1: this is an HTML page", parse("<!DOCTYPE html>\n<html>"));
  CHECK_ERROR("empty", parse(""));
  CHECK_ERROR("longer than", parse(general + "%" + std::string(3 << 20, 'x')));
  CHECK_ERROR("cannot be opened", read_matrix_market<double>("/no/such/file.mtx"));
  CHECK_ERROR("cannot be read", read_matrix_market<double>("/"));
}

TEST_CASE("the reader allocates nothing on the header's word") {
  CHECK_ERROR("too few entries", parse(general + "9 9 1000000000000\n1 1 1\n"));
  CHECK_ERROR("at most 2147483647 rows", parse(general + "1000000000000 9 1\n1 1 1\n"));
  CHECK_ERROR(":2: 2000000000 rows are too many for 1 entries",
              parse(general + "2000000000 9 1\n1 1 1\n"));
  CHECK_ERROR("too few entries",
              parse("%%MatrixMarket matrix array real general\n2000000000 2000000000\n1\n"));
}

TEST_CASE("gzip and tar are unpacked, and damage to them is noticed") {
  const std::string text = general + "1 1 1\n1 1 7\n";
  const std::string archive = tar_member("m/m_b.mtx", general + "1 1 0\n") +
                              tar_member("m/m.mtx", text) + std::string(1024, '\0');
  CHECK(dense(gzipped(text)) == Doubles{7});
  CHECK(dense(gzipped(archive)) == Doubles{7});
  for (const std::string& whole : {gzipped(text), gzipped(archive)}) {
    CHECK_ERROR("cut off", parse(whole.substr(0, whole.size() - 5)));
    CHECK_ERROR("damaged", parse(whole.substr(0, whole.size() - 8) + "12345678"));
  }
  CHECK_ERROR("cut off", parse(archive.substr(0, 1550)));
  CHECK_ERROR("holds no .mtx", parse(tar_member("m/readme.txt", "hello")));
  std::string endless = gzipped(general);
  const std::string blanks = gzipped(std::string(8 << 20, '\n'));
  for (int k = 0; k < 12; ++k) endless += blanks;
  CHECK_ERROR("expands more than", parse(endless));
}

TEST_CASE("the reader takes other tools' banners, and refuses values that it cannot hold") {
  const std::string banner = "%%MatrixMarket matrix coordinate ";
  CHECK(dense(banner + "unsigned-integer general\n1 1 1\n1 1 7\n") == Doubles{7});
  CHECK(dense(banner + "float general\n1 1 1\n1 1 0.5\n") == Doubles{0.5});
  const TemporaryFolder folder;
  CHECK_ERROR(":3: the value 1e+39 is too large for a float",
              read_matrix_market<float>(folder.write("m.mtx", general + "1 1 1\n1 1 1e39\n")));
  CHECK_ERROR(":3: the value '-1e999' is too large", parse(general + "1 1 1\n1 1 -1e999\n"));
}

TEST_CASE("a symmetric file lists each pair once, on either side of the diagonal") {
  const std::string symmetric = "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n";
  const std::string skew = "%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 2\n";
  CHECK(dense(symmetric + "1 2 5\n3 1 6\n") == Doubles{0, 5, 6, 5, 0, 0, 6, 0, 0});
  CHECK(dense(symmetric + "1 2 5\n1 2 1\n") == Doubles{0, 6, 0, 6, 0, 0, 0, 0, 0});
  CHECK(dense(skew + "1 2 5\n1 1 0\n") == Doubles{0, 5, -5, 0});
  CHECK_ERROR("both (2, 1) and (1, 2)", parse(symmetric + "1 2 5\n2 1 5\n"));
  CHECK_ERROR("both (2, 1) and (1, 2)", parse(skew + "2 1 5\n1 2 -5\n"));
  CHECK_ERROR(":4: the banner says skew-symmetric", parse(skew + "2 1 5\n2 2 1\n"));
}

TEST_CASE("an archive gives its one likely matrix, or is refused") {
  const auto holding = [](int value) { return general + "1 1 1\n1 1 " + std::to_string(value); };
  const TemporaryFolder folder;
  const auto chosen = [&](const char* archive, std::initializer_list<const char*> members) {
    std::string bytes;
    for (int number = 0; const char* member : members)
      bytes += tar_member(member, holding(number++));
    return read_matrix_market<double>(folder.write(archive, gzipped(bytes))).values.at(0);
  };
  CHECK(chosen("m.tar.gz", {"m_b.mtx", "m.mtx"}) == 1);
  CHECK(chosen("other.tgz", {"./m_b.mtx", "./._m.mtx", "./m.mtx", "./m_x.mtx"}) == 2);
  CHECK(chosen("other.tar.gz", {"m/rhs.mtx", "m/m.mtx"}) == 1);
  CHECK(chosen("b.tar.gz", {"a/a.mtx", "b/b.mtx"}) == 1);
  CHECK(chosen("other.tar.gz", {"notes.txt", "deep/down/a.mtx"}) == 1);
  CHECK_ERROR("both 'a.mtx' and 'b.mtx'", chosen("other.tar.gz", {"a.mtx", "b.mtx"}));
  CHECK_ERROR("both 'a/m.mtx' and 'b/m.mtx'", chosen("m.tar.gz", {"a/m.mtx", "b/m.mtx"}));

  const std::string path = std::string(120, 'n') + "/m.mtx";
  const std::string member = tar_member(path.substr(0, 100), holding(7));
  CHECK(dense(tar_member("pax", "12 uid=1000\n136 path=" + path + "\n", 'x') + member) ==
        Doubles{7});
  CHECK(dense(tar_member("gnu", path + '\0', 'L') + member) == Doubles{7});
}

TEST_CASE("another packing is named") {
  CHECK_ERROR("packed with bzip2", parse("BZh91AY&SY"));
  CHECK_ERROR("packed with zstd", parse("\x28\xb5\x2f\xfd...."));
  CHECK_ERROR("a zip archive", parse("PK\3\4...."));
  CHECK_ERROR("gzip twice", parse(gzipped(gzipped(general))));
}

TEST_CASE("very sparse and very regular matrices are within the limits") {
  CHECK(parse(general + "20000000 9 1\n1 1 1\n").rows == 20'000'000);
  std::string column;
  for (int row = 0; row < 100'000; ++row) column += "0.0000000000000000e+00\n";
  std::string packed = gzipped("%%MatrixMarket matrix array real general\n100000 33\n");
  for (int k = 0; k < 33; ++k) packed += gzipped(column);
  CHECK(parse(packed).cols == 33);
}

TEST_CASE("what is written reads back the same, at any thread count and in any locale") {
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Commas));
  const std::size_t n = 150'000;
  const CsrMatrix<double> csr{n, 5000, tabulate<std::int64_t>(n + 1, [](auto r) { return r; }),
                              tabulate<std::int32_t>(n, [](auto e) { return scramble(e) % 5000; }),
                              noise<double>(n)};
  const TemporaryFolder folder;
  const std::string path = folder.path / "m.mtx";
  write_matrix_market(path, csr);
  for (const int threads : {1, 5}) {
    set_cpu_threads(threads);
    const auto back = read_matrix_market<double>(path);
    CHECK((back.row_offsets == csr.row_offsets && back.columns == csr.columns &&
           back.values == csr.values));
  }
  CHECK_ERROR(":150003: too many", parse(read_file(path) + "1 1 1\n"));
  write_matrix_market(path, csr.values);
  CHECK(read_matrix_market_vector<double>(path) == csr.values);
  CHECK_ERROR("do not describe", write_matrix_market(path, CsrMatrix<double>{2, 2, {0}, {}, {}}));
  CHECK(read_matrix_market_vector<double>(path) == csr.values);
  CHECK_ERROR("No space left", write_matrix_market("/dev/full", csr));
  set_cpu_threads(0);
  std::locale::global(before);
}

TEST_CASE("the public Matrix Market test files get their expected verdicts") {
  std::filesystem::path folder;
  for (const auto& row : shared_rows("matrix-market/expected.csv", folder)) {
    CAPTURE(row[0]);
    // SciPy reads this one, although its diagonal contradicts its banner.
    if (row[1] == "refuse" || row[0] == "python/matrix_coordinate_real_skew-symmetric.mtx") {
      CHECK_ERROR(row[0] + ":", read_matrix_market<double>(folder / row[0]));
      continue;
    }
    const auto csr = read_matrix_market<double>(folder / row[0]);
    CHECK((csr.rows == std::stoul(row[2]) && csr.cols == std::stoul(row[3])));
    std::istringstream expected(row[4]);
    for (const double y : times_ramp(csr, Device::cpu()))
      CHECK(y == doctest::Approx(*std::istream_iterator<double>(expected)).epsilon(1e-13));
  }
}

DEVICE_TEST("real matrices have their published sizes and products") {
  std::filesystem::path folder;
  for (const auto& row : shared_rows("matrices/index.csv", folder)) {
    CAPTURE(row[0]);
    if (row[5] == "complex") {
      CHECK_ERROR("complex", read_matrix_market<double>(folder / row[0]));
      continue;
    }
    const auto csr = read_matrix_market<double>(folder / row[0]);
    CHECK((csr.rows == std::stoul(row[1]) && csr.cols == std::stoul(row[2]) &&
           csr.nnz() == std::stoul(row[3])));
    const auto y = on(device, times_ramp(csr, device));
    CHECK(std::sqrt(dot(y, y)) == doctest::Approx(std::stod(row[7])).epsilon(1e-11));
  }
}

}  // namespace kiln::test
