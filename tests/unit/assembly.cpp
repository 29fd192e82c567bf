// Building a matrix from triplets, and changing its values afterwards.
#include <map>

#include "tests/unit/sparse_support.hpp"

namespace kiln::test {
namespace {

using Indices = std::vector<std::int32_t>;

/// Every place has several triplets, and some indices are negative.
struct Scattered {
  static constexpr std::size_t rows = 60, cols = 45, count = 9000;
  Indices row =
      tabulate<std::int32_t>(count, [](auto k) { return int(scramble(k) % (rows + 1)) - 2; });
  Indices column =
      tabulate<std::int32_t>(count, [](auto k) { return int(scramble(~k) % (cols + 1)) - 1; });

  CsrMatrix<float> merged(const std::vector<float>& values, bool flips = false) const {
    std::vector<std::map<std::int32_t, float>> sums(flips ? cols : rows);
    for (std::size_t k = 0; k < count; ++k) {
      if (row[k] >= 0 && column[k] >= 0)
        (flips ? sums[column[k]][row[k]] : sums[row[k]][column[k]]) += values[k];
    }
    CsrMatrix<float> csr{sums.size(), flips ? rows : cols, {0}, {}, {}};
    for (const auto& entries : sums) {
      for (const auto& [at, sum] : entries) {
        csr.columns.push_back(at);
        csr.values.push_back(sum);
      }
      csr.row_offsets.push_back(std::ssize(csr.columns));
    }
    return csr;
  }

  SparseMatrix<float> built(Device device, const std::vector<float>& values,
                            const SparseOptions& options) const {
    return SparseMatrix<float>::from_triplets(rows, cols, on(device, row), on(device, column),
                                              on(device, values), options);
  }
};

template <class T>
bool holds(const SparseMatrix<T>& matrix, const CsrMatrix<T>& csr) {
  const CsrMatrix<T> back = matrix.to_host();
  return back.row_offsets == csr.row_offsets && back.columns == csr.columns &&
         same_bits(back.values, csr.values);
}

}  // namespace

DEVICE_TEST(
    "merged duplicates are summed in the order given, also when their values are replaced") {
  const Scattered given;
  const auto first = noise<float>(given.count);
  const auto second = noise<float>(given.count, 1);
  for (const Format format : {Format::csr, Format::hll}) {
    auto matrix = given.built(
        device, first,
        {.format = format, .replaceable = true, .merge_duplicates = true, .skip_negative = true});
    CHECK(holds(matrix, given.merged(first)));
    auto flipped = matrix.transposed({.format = format, .replaceable = true});
    auto back = flipped.transposed({.format = format, .replaceable = true});
    for (auto* each : {&matrix, &flipped, &back}) {
      each->replace_values(on(device, second));
      CHECK(holds(*each, given.merged(second, each == &flipped)));
    }
    CHECK_ERROR("was built from 9000 entries",
                matrix.replace_values(DeviceVec<float>(matrix.nnz(), device)));
  }
  const std::vector ones(given.count, 1.0F);
  CHECK(holds(given.built(device, ones, {.merge_duplicates = true, .skip_negative = true}),
              given.merged(ones)));
}

DEVICE_TEST("negative indices are skipped only on request, and duplicates then stay") {
  const auto built = [&](const Indices& rows, const Indices& columns, bool skips = true) {
    return SparseMatrix<double>::from_triplets(2, 2, on(device, rows), on(device, columns),
                                               on<double>(device, {1, 2, 3, 4}),
                                               {.replaceable = true, .skip_negative = skips});
  };
  auto matrix = built({1, -1, 1, 1}, {1, 7, 0, 1});
  CHECK(holds(matrix, {2, 2, {0, 0, 3}, {1, 0, 1}, {1, 3, 4}}));
  matrix.replace_values(on<double>(device, {5, NAN, 6, 7}));
  CHECK(holds(matrix, {2, 2, {0, 0, 3}, {1, 0, 1}, {5, 6, 7}}));
  CHECK(built({-1, -1, 0, 0}, {0, 0, -1, -9}).nnz() == 0);
  CHECK_ERROR("out of range", built({1, -1, 1, 1}, {1, 0, 0, 1}, false));
  CHECK_ERROR("out of range", built({1, -1, 2, 1}, {1, 0, 0, 1}));
}

DEVICE_TEST("CSR has its duplicates merged too, unless it is borrowed") {
  const CsrMatrix<double> csr{2, 3, {0, 3, 4}, {2, 0, 2, 1}, {1, 1, 1, 1}};
  CHECK(holds(SparseMatrix<double>(csr, {.merge_duplicates = true}, device),
              {2, 3, {0, 2, 3}, {0, 2, 1}, {1, 2, 1}}));
  const auto offsets = on(device, csr.row_offsets);
  const auto columns = on(device, csr.columns);
  const auto values = on(device, csr.values);
  const CsrView<double, std::int64_t, std::int32_t> view{2, 3, offsets, columns, values};
  CHECK_ERROR("keeps its duplicates",
              SparseMatrix<double>::borrow(view, {.merge_duplicates = true}));
  CHECK_ERROR("borrows its values",
              SparseMatrix<double>::borrow(view).scale_columns(values.subview(1)));
  CHECK_ERROR("holds only ones", SparseMatrix<double>(view).scale_columns(values.subview(1)));
}

DEVICE_TEST("the diagonal sums duplicates, and is as long as the shorter side") {
  for (const Format format : {Format::csr, Format::hll}) {
    const SparseMatrix<double> tall({4, 3, {0, 3, 4, 5, 6}, {0, 1, 0, 0, 2, 2}, {1, 9, 2, 9, 5, 9}},
                                    {format}, device);
    CHECK(tall.diagonal().to_host() == std::vector<double>{3, 0, 5});
    CHECK(tall.transposed({format}).diagonal().to_host() == std::vector<double>{3, 0, 5});
    Queue queue(device);
    DeviceVec<double> wrong(4, device);
    CHECK_ERROR("needs 3", tall.diagonal(queue, wrong));
  }
  CHECK(SparseMatrix<float>({3, 0, {0, 0, 0, 0}, {}, {}}, device).diagonal().empty());
}

DEVICE_TEST("products with a block check their arguments") {
  const SparseMatrix<double> matrix({2, 3, {0, 1, 2}, {2, 0}, {2, 3}}, device);
  auto x = on<double>(device, {1, 2, 3, 4, 5, 6});
  Queue queue(device);
  CHECK(spmm(matrix, x, 2).to_host() == std::vector<double>{10, 12, 3, 6});
  CHECK(spmm(matrix, x.subview(0, 0), 0).empty());
  CHECK_ERROR("3 rows of 3 columns need 9", spmm(matrix, x, 3));
  CHECK_ERROR("needs 4", spmm(queue, matrix, x, 2, x.subview(0, 3)));
  CHECK_ERROR("overlaps", spmm(queue, matrix, x, 2, x.subview(0, 4)));

  const auto h = block_dot(x, x.subview(4));
  CHECK(h.to_host() == std::vector<double>{17, 39, 61});
  block_axpy(h.at(0), x.subview(0, 4), h.subview(1), x.subview(4));
  CHECK(x.subview(4).to_host() == std::vector<double>{5 + 17 * 222, 6 + 17 * 322});
  CHECK_ERROR("the block has 6 elements", block_dot(x, x.subview(2)));
  CHECK_ERROR("overlaps", block_axpy(1, x, h, x.subview(4)));
}

}  // namespace kiln::test
