// What a large matrix on a GPU gets: clusters, coded values and popular columns. The CPU can build
// those layouts and read them back, but not multiply them.
#include <extra_patterns.hpp>

#include "tests/unit/refined.hpp"

namespace kiln::test {
namespace {

/// What reads a matrix besides the plain product: a block product, the diagonal, and tuned folds.
template <class T>
void check_other_readers(const SparseMatrix<T>& matrix, const CsrMatrix<T>& csr) {
  const Device device = matrix.device();
  const auto x = noise<T>(csr.cols, 2);
  const auto block = tabulate<T>(4 * csr.cols, [&](auto i) { return x[i / 4]; });
  const auto product = spmm(matrix, on(device, block), 4).to_host();
  const auto last = tabulate<T>(csr.rows, [&](auto r) { return product[4 * r + 3]; });
  CHECK(harness::SparseReference<T>(csr, x).verify(last) == "");

  const auto labels = tabulate<std::uint16_t>(csr.cols, scramble);
  std::vector<std::uint16_t> least(csr.rows, 0xffff);
  std::vector<T> diagonal(std::min(csr.rows, csr.cols));
  for (std::size_t r = 0; r < csr.rows; ++r) {
    for (auto e = csr.row_offsets[r]; e < csr.row_offsets[r + 1]; ++e) {
      if (csr.values[e] < -0.3) least[r] = std::min(least[r], labels[csr.columns[e]]);
      if (std::size_t(csr.columns[e]) == r) diagonal[r] += csr.values[e];
    }
  }
  CHECK(std::ranges::equal(matrix.diagonal().to_host(), diagonal,
                           [](T a, T b) { return a == b || std::abs(a - b) < 1e-4; }));
  if constexpr (sizeof(T) == 8) {
    CHECK(extra::least_label(matrix, on(device, labels), -0.3).to_host() == least);
  } else {
    const CsrMatrix<double> wide{
        csr.rows, csr.cols, csr.row_offsets, csr.columns, {csr.values.begin(), csr.values.end()}};
    const auto fine = noise<double>(csr.cols, 3);
    CHECK(harness::SparseReference<double>(wide, fine)
              .verify(spmv(matrix, on(device, fine)).to_host()) == "");
  }
}

template <class T>
void check_matrix(const SparseMatrix<T>& matrix, const CsrMatrix<T>& csr) {
  CAPTURE(matrix.layout().reason);
  const CsrMatrix<T> back = matrix.to_host();
  CHECK((back.row_offsets == csr.row_offsets && back.columns == csr.columns));
  CHECK(same_bits(back.values, csr.values));
  CHECK(matrix.layout().bytes < (csr.nnz() * (4 + sizeof(T)) + 4 * csr.rows) * 5 / 4);
  if (matrix.device() == Device::cpu()) return;
  check_product(matrix, csr, noise<T>(csr.cols, 1));
  check_other_readers(matrix, csr);
}

/// A graph from before must see the new values, which no coding holds.
template <class T>
void check_replacement(SparseMatrix<T>& matrix, CsrMatrix<T> csr) {
  const Device device = matrix.device();
  const std::vector<T> host = noise<T>(csr.cols);
  const auto x = on(device, host);
  DeviceVec<T> y(csr.rows, device);
  Queue queue(device);
  const Graph product = queue.capture([&] { spmv(queue, matrix, x, y); });
  csr.values = noise<T>(csr.nnz(), 5);
  matrix.replace_values(on(device, csr.values));
  check_matrix(matrix, csr);
  if (device == Device::cpu()) return;
  product.replay();
  queue.wait();
  CHECK(harness::SparseReference<T>(csr, host).verify(y.to_host()) == "");
}

template <class T>
void check_clusters(Device device) {
  for (const CsrMatrix<T>& csr : {mesh<T>(1), mesh<T>(2), mesh<T>(3), bands<T>()}) {
    SparseMatrix<T> matrix = refined(csr, as_hll, device);
    CHECK(says(matrix, "x is staged"));
    check_matrix(matrix, csr);
    check_replacement(matrix, csr);
  }
}

template <class T>
void check_coding(Device device, std::size_t distinct, T last, const char* words) {
  CAPTURE(distinct);
  for (CsrMatrix<T> csr : {mesh<T>(3, 21), skewed<T>()}) {
    csr.values = tabulate<T>(csr.nnz(),
                             [&](std::size_t e) { return -0.25 * double(scramble(e) % distinct); });
    csr.values[csr.nnz() - 2] = last;  // No sample finds it.
    for (const SparseOptions& options : {as_csr, as_hll, SparseOptions{Format::hll, 32, 4}}) {
      if (options.hack_size != 0 && csr.rows != csr.cols) continue;
      SparseMatrix<T> matrix = refined(csr, options, device);
      CHECK((words != nullptr ? says(matrix, words) : !says(matrix, "the values")));
      check_matrix(matrix, csr);
      check_replacement(matrix, csr);
    }
  }
}

}  // namespace

DEVICE_TEST("clustered rows keep the caller's order") {
  check_clusters<double>(device);
  check_clusters<float>(device);
}

DEVICE_TEST("values get the smallest coding that holds them all, until they are replaced") {
  check_coding<double>(device, 3, 0.0, "a dictionary");
  check_coding<double>(device, abi::dictionary_size - 1, 0.1, "a dictionary");
  check_coding<double>(device, abi::dictionary_size, 9, "f32 holds");
  check_coding<double>(device, 5000, 0.1, nullptr);
  check_coding<float>(device, 9, INFINITY, "a dictionary");
  check_coding<float>(device, 5000, 1, nullptr);
}

DEVICE_TEST("rows and columns are scaled in every layout and coding") {
  for (CsrMatrix<float> csr : {mesh<float>(3, 21), skewed<float>()}) {
    csr.values = tabulate<float>(csr.nnz(), [](std::size_t e) { return 1 + e % 5; });
    SparseMatrix<float> matrix = refined(csr, csr.rows == csr.cols ? as_hll : as_csr, device);
    CHECK(says(matrix, "a dictionary"));
    check_matrix(matrix, csr);
    const auto left = noise<float>(csr.rows, 1);
    const auto right = noise<float>(csr.cols, 2);
    matrix.scale_rows(on(device, left));
    matrix.scale_columns(on(device, right));
    for (std::size_t r = 0; r < csr.rows; ++r) {
      for (auto e = csr.row_offsets[r]; e < csr.row_offsets[r + 1]; ++e)
        csr.values[e] = csr.values[e] * left[r] * right[csr.columns[e]];
    }
    check_matrix(matrix, csr);
    CHECK_ERROR("there are 3 factors", matrix.scale_rows(DeviceVec<float>(3, device)));
  }
}

DEVICE_TEST("a stencil's rows share their patterns across its edges, with a dictionary too") {
  const std::size_t rows = device == Device::cpu() ? 3000 : 300'000;
  CsrMatrix<double> csr = make(
      rows, rows + 999, [](auto r) { return r % 50 == 0 ? 4 : 5; },
      [](auto r, auto k) { return r + 200 * k; });
  csr.values = tabulate<double>(csr.nnz(), [](std::size_t e) { return e % 3 == 0 ? 0.1 : -7; });
  SparseMatrix<double> matrix = refined(csr, {Format::hll, 32, 1}, device);
  CHECK((says(matrix, "dictionary") && !says(matrix, "staged")));
  CHECK(matrix.layout().bytes < 8 * csr.nnz() + 9 * rows);
  check_matrix(matrix, csr);
  check_replacement(matrix, csr);
}

DEVICE_TEST("popular columns are renumbered, and every CSR kernel still takes the matrix") {
  const CsrMatrix<double> csr = skewed<double>();
  const SparseMatrix<double> matrix = refined(csr, as_csr, device);
  const auto gpu = detail::refinements_for(detail::default_queue(device));
  CHECK(says(matrix, "popular columns") == (!gpu || gpu->shared_bytes > 90 << 10));
  check_matrix(matrix, csr);
  check_matrix(refined(skewed<float>(), as_csr, device), skewed<float>());
  if (device == Device::cpu() || !says(matrix, "popular columns")) return;
  const auto x = on(device, noise<double>(csr.cols));
  DeviceVec<double> y(csr.rows, device);
  Queue queue(device);
  dispatch(queue, KernelId::spmv_f64_csr_lanes4, {matrix, x, y, 1.0, 0.0});
  CHECK(y.to_host() == spmv(matrix, x).to_host());
}

DEVICE_TEST("a few products get the quick set-up, and scattered rows get no clusters") {
  CsrMatrix<double> csr = mesh<double>(1);
  std::fill(csr.values.begin(), csr.values.end(), 2);
  const SparseMatrix<double> quick = refined(csr, {.hack_size = 32, .products = 5}, device);
  CHECK((!says(quick, "staged") && !says(quick, "dictionary")));
  check_matrix(quick, csr);
  const CsrMatrix<double> random = make(9000, 9000, [](auto) { return 9; }, anywhere);
  CHECK(!says(refined(random, as_hll, device), "staged"));
}

GPU_TEST("fused rows on those layouts give the same bits every time") {
  for (const bool is_mesh : {true, false}) {
    const CsrMatrix<float> csr = is_mesh ? mesh<float>(1, 400) : skewed<float>();
    const auto x = on(device, noise<float>(csr.cols));
    const SparseMatrix<float> matrix = refined(csr, is_mesh ? as_hll : as_csr, device);
    const std::vector<float> y = spmv(matrix, x).to_host();
    const auto ordered = extra::hash_of_product(matrix, x);
    CHECK(same_bits(ordered.y.to_host(), y));
    CHECK(ordered.largest_at == std::max_element(y.begin(), y.end()) - y.begin());
    if (!is_mesh) continue;
    const auto first = cg_direction(matrix, x, 1.0F);
    CHECK(same_bits(first.q.to_host(), y));
    CHECK(1 / first.alpha == doctest::Approx(dot(first.q, x)).epsilon(1e-3));
    CHECK(cg_direction(refined(csr, as_hll, device), x, 1.0F).alpha == first.alpha);
  }
}

}  // namespace kiln::test
