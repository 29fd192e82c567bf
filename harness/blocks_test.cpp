// The values are small integers, so every order of summation gives the plain loop's bits.
#include <kiln/blocks.hpp>

#include "harness/case.hpp"
#include "harness/kernel_test.hpp"

namespace kiln::harness {
namespace {

template <class T>
std::vector<T> small_integers(std::size_t n, std::uint64_t seed) {
  std::vector<T> values(n);
  for (std::size_t i = 0; i < n; ++i) values[i] = T(int(scramble(i + (seed << 40)) % 7) - 3);
  return values;
}

/// Rows of every kind: empty, short, long enough for a whole block, and split over several.
template <class T>
CsrMatrix<T> uneven_matrix() {
  constexpr std::size_t lengths[] = {0, 1, 2, 3, 4, 5, 9, 16, 33};
  CsrMatrix<T> csr{700, 301, {0}, {}, {}};
  for (std::size_t r = 0; r < csr.rows; ++r) {
    const std::size_t length = r % 233 == 0  ? 2500 + r
                               : r % 97 == 0 ? 300
                                             : lengths[scramble(r) % 9];
    for (std::size_t k = 0; k < length; ++k)
      csr.columns.push_back(std::int32_t(1 + scramble(csr.columns.size()) % (csr.cols - 1)));
    csr.row_offsets.push_back(std::int64_t(csr.columns.size()));
  }
  csr.values = small_integers<T>(csr.columns.size(), 1);
  return csr;
}

template <class T>
void check_spmm(Device device) {
  const CsrMatrix<T> csr = uneven_matrix<T>();
  const SparseMatrix<T> matrices[] = {SparseMatrix<T>(csr, {.balanced = true}, device),
                                      SparseMatrix<T>(csr, {Format::csr, 0, 8}, device),
                                      SparseMatrix<T>(csr, {Format::hll}, device)};
  for (const std::size_t columns : {1, 2, 3, 4, 8, 12, 16, 37, 64, 100}) {
    CAPTURE(columns);
    std::vector<T> x = small_integers<T>(csr.cols * columns, 2);
    std::fill_n(x.begin(), columns, T(NAN));  // No entry names column 0.
    std::vector<T> expected(csr.rows * columns);
    for (std::size_t r = 0; r < csr.rows; ++r) {
      for (auto e = csr.row_offsets[r]; e < csr.row_offsets[r + 1]; ++e) {
        for (std::size_t c = 0; c < columns; ++c)
          expected[r * columns + c] += csr.values[e] * x[csr.columns[e] * columns + c];
      }
    }
    const auto block = DeviceVec<T>::from_host(x, device);
    for (const SparseMatrix<T>& matrix : matrices) {
      REQUIRE(spmm(matrix, block, columns).to_host() == expected);
      Queue queue(device);
      DeviceVec<T> y(expected.size() + 2, T(9), device);
      spmm(queue, matrix, block, columns, y.subview(1, expected.size()));
      REQUIRE(y.subview(1, expected.size()).to_host() == expected);
      REQUIRE(y.at(0).to_host() + y.at(y.size() - 1).to_host() == 18);
    }
  }
}

template <class T>
void check_dense(bool dots, std::size_t n, std::size_t count, Device device) {
  CAPTURE(n);
  CAPTURE(count);
  const auto vectors = small_integers<T>(n * count, 3);
  const auto w = small_integers<T>(n, 4);
  const auto h = small_integers<T>(count, 5);
  std::vector<T> expected = dots ? std::vector<T>(count) : w;
  for (std::size_t k = 0; k < count; ++k) {
    for (std::size_t i = 0; i < n; ++i)
      expected[dots ? k : i] += vectors[k * n + i] * (dots ? w[i] : -2 * h[k]);
  }
  const auto block = DeviceVec<T>::from_host(vectors, device);
  auto on_w = DeviceVec<T>::from_host(w, device);
  auto on_h = DeviceVec<T>::from_host(h, device);
  Queue queue(device);
  if (dots) block_dot(queue, block, on_w, on_h);
  else block_axpy(queue, -2, block, on_h, on_w);
  REQUIRE((dots ? on_h : on_w).to_host() == expected);
}

template <class T>
void check_kernel(std::string_view name, Device device) {
  if (name.starts_with("spmm")) return check_spmm<T>(device);
  const bool dots = name.starts_with("block_dots");
  for (const std::size_t n : {0, 1, 511, 512, 4097, 70'001}) {
    for (const std::size_t count : {0, 1, 8, 9, 31}) check_dense<T>(dots, n, count, device);
  }
  check_dense<T>(dots, 33, 5000, device);
}

}  // namespace

void test_blocks_kernel(const Kernel& kernel, Device device) {
  if (kernel.type == std::string_view("f32")) check_kernel<float>(kernel.name, device);
  else check_kernel<double>(kernel.name, device);
}

}  // namespace kiln::harness
