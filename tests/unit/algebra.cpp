// Sparse algebra, against references that expand all terms, sort them and add them up.
#include <map>
#include <numeric>

#include "tests/unit/sparse_support.hpp"

namespace kiln::test {
namespace {

template <class T>
using Entries = std::map<std::pair<std::int64_t, std::int32_t>, T>;

template <class T, class F>
void each_entry(const CsrMatrix<T>& a, F f) {
  for (std::size_t i = 0; i < a.rows; ++i) {
    for (auto e = a.row_offsets[i]; e < a.row_offsets[i + 1]; ++e) f(i, a.columns[e], a.values[e]);
  }
}

template <class T>
CsrMatrix<T> compressed(std::size_t rows, std::size_t cols, const Entries<T>& entries) {
  CsrMatrix<T> csr{rows, cols, std::vector<std::int64_t>(rows + 1), {}, {}};
  for (const auto& [place, value] : entries) {
    ++csr.row_offsets[place.first + 1];
    csr.columns.push_back(place.second);
    csr.values.push_back(value);
  }
  std::partial_sum(csr.row_offsets.begin(), csr.row_offsets.end(), csr.row_offsets.begin());
  return csr;
}

template <class T>
CsrMatrix<T> product_of(const CsrMatrix<T>& a, const CsrMatrix<T>& b) {
  Entries<T> entries;
  each_entry(a, [&](std::size_t i, std::int32_t k, T factor) {
    for (auto t = b.row_offsets[k]; t < b.row_offsets[k + 1]; ++t)
      entries[{i, b.columns[t]}] += factor * b.values[t];
  });
  return compressed(a.rows, b.cols, entries);
}

template <class T>
CsrMatrix<T> sum_of(const CsrMatrix<T>& a, const CsrMatrix<T>& b, T alpha, T beta) {
  Entries<T> entries;
  each_entry(a, [&](std::size_t i, std::int32_t j, T value) { entries[{i, j}] += alpha * value; });
  each_entry(b, [&](std::size_t i, std::int32_t j, T value) { entries[{i, j}] += beta * value; });
  return compressed(a.rows, a.cols, entries);
}

template <class T>
CsrMatrix<T> transpose_of(const CsrMatrix<T>& a) {
  Entries<T> entries;
  each_entry(a, [&](std::size_t i, std::int32_t j, T value) { entries[{j, i}] = value; });
  return compressed(a.cols, a.rows, entries);
}

/// Row i has `length(i)` entries in any order, some of them in one place.
template <class T, class Length>
CsrMatrix<T> scattered(std::size_t rows, std::size_t cols, std::uint64_t seed, Length length) {
  CsrMatrix<T> csr{rows, cols, {0}, {}, {}};
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t k = 0, count = cols > 0 ? length(i) : 0; k < count; ++k)
      csr.columns.push_back(std::int32_t(scramble((seed << 40) + csr.columns.size()) % cols));
    csr.row_offsets.push_back(std::ssize(csr.columns));
  }
  csr.values = noise<T>(csr.columns.size(), seed);
  return csr;
}

template <class T>
DeviceCsr<T> drawn(Device device, std::size_t rows, std::size_t cols, std::size_t longest,
                   std::uint64_t seed) {
  return DeviceCsr<T>(
      scattered<T>(rows, cols, seed, [&](auto i) { return scramble(i + seed) % (longest + 1); }),
      device);
}

template <class T>
bool equals(const DeviceCsr<T>& found, const CsrMatrix<T>& wanted) {
  const CsrMatrix<T> host = found.to_host();
  return host.rows == wanted.rows && host.cols == wanted.cols &&
         host.row_offsets == wanted.row_offsets && host.columns == wanted.columns &&
         host.values == wanted.values;
}

template <class T>
void check_algebra(Device device, std::uint64_t seed) {
  CAPTURE(seed);
  const auto side = [&](int k) { return scramble(8 * seed + k) % (seed % 3 == 0 ? 4 : 150); };
  const auto a = drawn<T>(device, side(0), side(1), side(3) % 20, seed);
  const auto b = drawn<T>(device, side(1), side(2), side(4) % 70, seed + 100);
  const auto c = drawn<T>(device, side(0), side(1), side(5) % 20, seed + 200);
  CHECK(equals(a * b, product_of(a.to_host(), b.to_host())));
  CHECK(equals(a + c, sum_of<T>(a.to_host(), c.to_host(), 1, 1)));
  CHECK(equals(a - 3 * c, sum_of<T>(a.to_host(), c.to_host(), 1, -3)));
  CHECK(equals(b.transposed(), transpose_of(b.to_host())));
}

}  // namespace

DEVICE_TEST("a DeviceCsr sorts its columns and adds up duplicates") {
  const CsrMatrix<double> given{3, 4, {0, 4, 4, 6}, {3, 0, 3, 1, 2, 2}, {1, 2, 4, 8, 5, -5}};
  const CsrMatrix<double> sorted{3, 4, {0, 3, 3, 4}, {0, 1, 3, 2}, {2, 8, 5, 0}};
  CHECK(equals(DeviceCsr<double>(given, device), sorted));
  CHECK(equals(DeviceCsr<double>(SparseMatrix<double>(given, device)), sorted));
  const SparseMatrix<double> in_hacks(given, {.format = Format::hll}, device);
  CHECK(equals(DeviceCsr<double>(in_hacks), sorted));

  const auto offsets = on<std::int32_t>(device, {1, 3});
  const auto columns = on<std::int32_t>(device, {2, 1});
  const auto ones = on<float>(device, {1, 1});
  const DeviceCsr<float> from_one(CsrView<float>{1, 2, offsets, columns, ones, 1});
  CHECK(equals(from_one, {1, 2, {0, 2}, {0, 1}, {1, 1}}));
  CHECK(holds(spmv(SparseMatrix<float>(from_one.view()), ones), {2}));
  CHECK_ERROR("out of range", DeviceCsr<double>({1, 1, {0, 1}, {1}, {1}}, device));
}

DEVICE_TEST("sparse products, sums and transposes have the bits of their references") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    if (seed % 2 == 0) check_algebra<double>(device, seed);
    else check_algebra<float>(device, seed);
  }
}

DEVICE_TEST("a sparse product takes rows of every length") {
  // Most rows are short enough for a narrow merge, a wide one, or only a table. Some overflow the
  // table for those, and a few overflow any table.
  const auto b = drawn<double>(device, 2000, 5000, 6, 2);
  for (const std::size_t usual : {4, 11, 15}) {
    const auto length = [=](std::size_t i) {
      return i % 3001 == 7 ? 900 : i % 211 == 5 ? 90 : i % usual;
    };
    const DeviceCsr<double> a(scattered<double>(8300, 2000, 1, length), device);
    const CsrMatrix<double> wanted = product_of(a.to_host(), b.to_host());
    SparseProduct<double> product(a, b);
    CHECK(equals(product.result(), wanted));
    product.update(2 * a, 0.5 * b);
    CHECK(equals(product.result(), wanted));
  }

  const CsrMatrix<float> row{
      1, 3000, {0, 3000}, tabulate<std::int32_t>(3000, std::identity()), noise<float>(3000)};
  const DeviceCsr<float> dense_row(row, device);
  const auto few = drawn<float>(device, 9, 1, 1, 3);
  CHECK(equals(dense_row * dense_row.transposed(), product_of(row, transpose_of(row))));
  CHECK(equals(few * dense_row, product_of(few.to_host(), row)));
}

DEVICE_TEST("a sparse product is the same on any threads, also where a sample misleads") {
  const auto b = drawn<double>(device, 3000, 30'000, 6, 2);
  for (const std::size_t longest : {2, 2500}) {
    const auto length = [=](std::size_t i) { return i == 1 || i == 2 ? longest : 2; };
    const DeviceCsr<double> a(scattered<double>(4100, 3000, 1, length), device);
    const CsrMatrix<double> wanted = product_of(a.to_host(), b.to_host());
    CHECK(is_reproducible([&] {
      const DeviceCsr<double> product = a * b;
      CHECK(equals(product, wanted));
      return product.values().to_host();
    }));
  }
}

DEVICE_TEST("the numeric phase of sparse algebra runs again alone") {
  auto a = drawn<double>(device, 60, 60, 6, 1);
  auto p = drawn<double>(device, 60, 20, 3, 2);
  const auto b = drawn<double>(device, 60, 60, 6, 3);
  SparseProduct<double> product(a, p);
  SparseSum<double> sum(a, b);
  GalerkinProduct<double> coarse(a, p);
  const double* memory = product.result().values().data();

  const std::vector<double> factors = noise<double>(60, 4);
  CsrMatrix<double> scaled = a.to_host();
  std::size_t e = 0;
  each_entry(a.to_host(), [&](std::size_t i, std::int32_t j, double value) {
    scaled.values[e++] = value * factors[i] * factors[j];
  });
  a.scale_rows(on(device, factors));
  a.scale_columns(on(device, factors));
  CHECK(equals(a, scaled));
  p = DeviceCsr<double>((2 * p).to_host(), device);

  product.update(a, p);
  sum.update(a, b, 2, 0.5);
  coarse.update(a, p);
  const CsrMatrix<double> ap = product_of(scaled, p.to_host());
  CHECK((equals(product.result(), ap) && product.result().values().data() == memory));
  CHECK(equals(sum.result(), sum_of(scaled, b.to_host(), 2.0, 0.5)));
  CHECK(equals(coarse.result(), product_of(transpose_of(p.to_host()), ap)));
  CHECK(equals(galerkin(a, p), coarse.result().to_host()));

  CHECK_ERROR("'a' do not lie where they did", product.update(a.transposed(), p));
  CHECK_ERROR("'b' do not lie where they did", sum.update(a, p));
  CHECK_ERROR("cannot multiply a matrix of 60 by 20 and one of 60 by 60", p * a);
  CHECK_ERROR("cannot add", a + p);
  CHECK_ERROR("the matrix needs 20", p.scale_columns(on(device, factors)));
}

}  // namespace kiln::test
