// Sparse products in every layout, judged by the serial reference.
#include <cmath>
#include <extra_patterns.hpp>
#include <numeric>

#include "families/spmv/host/choice.hpp"
#include "families/spmv/host/cost.hpp"
#include "runtime/environment.hpp"
#include "runtime/operands.hpp"
#include "tests/unit/sparse_support.hpp"

namespace kiln::test {
namespace {

using Csr = CsrMatrix<double>;
using Doubles = std::vector<double>;
using Ints = std::vector<std::int32_t>;

const Csr example{4, 4, {0, 2, 4, 5, 7}, {0, 1, 1, 2, 2, 2, 3}, {11, 12, 22, 23, 33, 43, 44}};

/// Between them these reach every coding of a hack, sorted windows, the overflow, and rows cut
/// across tiles.
template <class T>
std::vector<CsrMatrix<T>> shapes() {
  std::vector<CsrMatrix<T>> all{
      make<T>(
          0, 5, [](auto) { return 0; }, anywhere),
      make<T>(
          5, 0, [](auto) { return 0; }, anywhere),
      make<T>(
          700, 3, [](auto r) { return r % 5 == 0 ? 4 : 0; }, anywhere),
      make<T>(
          1000, 1100, [](auto) { return 5; }, [](auto r, auto k) { return r + 20 * k; }),
      make<T>(
          900, 70'000, [](auto r) { return 3 * (r % 7); },
          [](auto r, auto k) { return anywhere(r, k / 3) % (r < 512 ? 900 : 69'000) + k % 3; }),
      make<T>(
          600, 999, [](auto r) { return 2 * (r % 4); },
          [](auto r, auto k) { return anywhere(r, k / 2) % 900 + k % 2; }),
      make<T>(
          3000, 200'000, [](auto r) { return r == 1500     ? 70'000
                                             : r % 97 == 0 ? 129 + r
                                                           : r % 4; },
          anywhere),
      make<T>(
          5, 9000, [](auto r) { return 383 + 384 * r; }, anywhere),
  };
  all.push_back(all[6]);
  std::fill(all.back().values.begin(), all.back().values.end(), 1);
  return all;
}

std::vector<SparseOptions> layouts(Device device) {
  std::vector<SparseOptions> all{{}, {Format::csr, 0, 0, true}};
  for (const Kernel& kernel : registry().kernels) {
    const std::string_view name = kernel.name;
    if (name.starts_with("spmv_f64_hll")) all.push_back({Format::hll, kernel.code.size, 1});
    if (name.starts_with("spmv_f64_hll") && device != Device::cpu())
      all.push_back({Format::hll, kernel.code.size, 8});
    if (name.starts_with("spmv_f64_csr_lanes") && device != Device::cpu())
      all.push_back({Format::csr, 0, kernel.code.size});
  }
  return all;
}

template <class T>
void check_every_shape(Device device) {
  for (const CsrMatrix<T>& csr : shapes<T>()) {
    for (const SparseOptions& options : layouts(device)) {
      const SparseMatrix<T> matrix(csr, options, device);
      check_product(matrix, csr, noise<T>(csr.cols, 1));
      const CsrMatrix<T> back = matrix.to_host();
      CHECK((back.row_offsets == csr.row_offsets && back.columns == csr.columns &&
             back.values == csr.values));
    }
  }
}

/// Runs copies of the HLL kernels, whose entry point turns `Launch::fast_gather` around.
template <class T>
void check_other_gather() {
  static detail::CpuEntry* entry = nullptr;
  detail::CpuEntry* const turning = [](const void* given, const void* operands) {
    abi::Launch launch = *static_cast<const abi::Launch*>(given);
    launch.fast_gather = !launch.fast_gather;
    entry(&launch, operands);
  };
  const Device cpu = Device::cpu();
  Queue queue(cpu);
  for (Kernel kernel : detail::spmv_kernels(type_of<T>)) {
    if (kernel.code.family != &detail::hll_family) continue;
    entry = std::exchange(kernel.code.cpu[detail::cpu_isa()], turning);
    for (const CsrMatrix<T>& csr : shapes<T>()) {
      const SparseMatrix<T> matrix(csr, {Format::hll, kernel.code.size}, cpu);
      const std::vector<T> x = noise<T>(csr.cols, 1);
      DeviceVec<T> y(csr.rows, cpu);
      dispatch(queue, kernel, {matrix, View<const T>(x.data(), x.size(), cpu), y, T{1}, T{0}});
      CHECK(harness::SparseReference<T>(csr, x).verify(y.to_host()) == "");
    }
  }
}

Csr transpose(const Csr& csr) {
  std::vector<std::vector<std::pair<std::int32_t, double>>> columns(csr.cols);
  for (std::size_t r = 0; r < csr.rows; ++r) {
    for (auto e = csr.row_offsets[r]; e < csr.row_offsets[r + 1]; ++e)
      columns[csr.columns[e]].emplace_back(r, csr.values[e]);
  }
  Csr result{csr.cols, csr.rows, {0}, {}, {}};
  for (const auto& column : columns) {
    for (const auto& [row, value] : column) {
      result.columns.push_back(row);
      result.values.push_back(value);
    }
    result.row_offsets.push_back(std::ssize(result.columns));
  }
  return result;
}

template <class Offset, class Index>
void check_view(Device device, const Csr& csr, int base) {
  const auto offsets =
      on(device,
         tabulate<Offset>(csr.rows + 1, [&](std::size_t r) { return csr.row_offsets[r] + base; }));
  const auto columns =
      on(device, tabulate<Index>(csr.nnz(), [&](std::size_t e) { return csr.columns[e] + base; }));
  DeviceVec<double> values(csr.nnz(), 1.0, device);
  const CsrView<double, Offset, Index> view{csr.rows, csr.cols, offsets, columns, values, base};
  const auto balanced = SparseMatrix<double>::borrow(view);
  const auto by_rows = SparseMatrix<double>::borrow(view, {Format::csr, 0, 4});
  values.copy_from_host(csr.values);
  CHECK(balanced.layout().bytes < csr.nnz());
  for (const auto* matrix : {&balanced, &by_rows})
    check_product(*matrix, csr, noise<double>(csr.cols));
  for (const Format format : {Format::csr, Format::hll})
    check_product(SparseMatrix<double>(view, {format}), csr, noise<double>(csr.cols));
  CHECK_ERROR("stays in CSR", SparseMatrix<double>::borrow(view, {Format::hll}));
}

}  // namespace

TEST_CASE("the textbook example has the textbook layouts") {
  const auto layout_of = [](const SparseMatrix<double>& matrix) {
    return static_cast<const detail::MatrixOperand*>(
               static_cast<const detail::Container*>(detail::Access::raw(matrix).range.data))
        ->layout;
  };
  const SparseMatrix<double> csr(example, {Format::csr}, Device::cpu());
  const auto* offsets = static_cast<const std::int32_t*>(layout_of(csr).csr.offsets);
  CHECK(Ints(offsets, offsets + 5) == Ints{0, 2, 4, 5, 7});
  CHECK(Ints(layout_of(csr).csr.columns, layout_of(csr).csr.columns + 7) ==
        Ints{0, 1, 1, 2, 2, 2, 3});

  const SparseMatrix<double> hll(example, {Format::hll}, Device::cpu());
  const auto* values = static_cast<const double*>(layout_of(hll).values);
  const int size = hll.layout().hack_size;
  CHECK(layout_of(hll).hacks[0].width == 2);
  CHECK(Doubles{values[0], values[1], values[size], values[size + 1]} == Doubles{11, 22, 12, 23});
  if (size >= 4)
    CHECK(Doubles{values[2], values[3], values[size + 2], values[size + 3]} ==
          Doubles{33, 43, 0, 44});
}

DEVICE_TEST("every layout multiplies every shape, and gives its CSR back") {
  check_every_shape<double>(device);
  check_every_shape<float>(device);
}

TEST_CASE("the way of gathering that this processor does not prefer is right too") {
  check_other_gather<double>();
  check_other_gather<float>();
}

DEVICE_TEST("alpha and beta scale, and a beta of zero never reads y") {
  for (const SparseOptions& options : layouts(device)) {
    const SparseMatrix<double> matrix(example, options, device);
    const DeviceVec<double> x(4, 1.0, device);
    DeviceVec<double> y(4, NAN, device);
    const DeviceScalar<double> zero(device);
    spmv(matrix, x, 2, zero, y);
    spmv(matrix, x, -1, 0.25, y);
    CHECK(y.to_host() == Doubles{-11.5, -22.5, -16.5, -43.5});
  }
}

DEVICE_TEST("padding ignores an infinite x, and a stored zero does not") {
  Csr csr = make(
      300, 50, [](auto r) { return r % 6; },
      [](auto r, auto k) { return 1 + anywhere(r, k) % 49; });
  csr.columns[csr.row_offsets[7]] = 0;
  csr.values[csr.row_offsets[7]] = 0;
  for (const int infinite : {0, 1, 49}) {
    Doubles x(50, 1);
    x[infinite] = INFINITY;
    for (const SparseOptions& options : layouts(device))
      check_product(SparseMatrix<double>(csr, options, device), csr, x);
  }
}

DEVICE_TEST("a NaN in x reaches only the rows that name its column, in every coding") {
  for (const Csr& csr : shapes<double>()) {
    Doubles x = noise<double>(csr.cols, 1);
    for (std::size_t j = 0; j < x.size(); j += 1 + j / 3) x[j] = NAN;
    check_product(SparseMatrix<double>(csr, {Format::hll}, device), csr, x);
  }
}

DEVICE_TEST("a fold over a row meets each of its entries, in every coding") {
  for (const Csr& csr : shapes<double>()) {
    const auto labels = tabulate<std::uint16_t>(csr.cols, scramble);
    std::vector<std::uint16_t> least(csr.rows, 0xffff);
    for (std::size_t r = 0; r < csr.rows; ++r) {
      for (auto e = csr.row_offsets[r]; e < csr.row_offsets[r + 1]; ++e)
        least[r] = std::min(least[r], labels[csr.columns[e]]);
    }
    for (const SparseOptions& options : layouts(device)) {
      const SparseMatrix<double> matrix(csr, options, device);
      CHECK(extra::least_label(matrix, on(device, labels), 9.0).to_host() == least);
    }
  }
}

DEVICE_TEST("bad arrays and options are refused") {
  const auto changed = [&](auto change) {
    Csr csr = example;
    change(csr);
    return SparseMatrix<double>(csr, device);
  };
  CHECK_ERROR("needs 5 row offsets", changed([](Csr& m) { m.row_offsets.pop_back(); }));
  CHECK_ERROR("offset at position 0", changed([](Csr& m) { m.row_offsets[0] = 1; }));
  CHECK_ERROR("offset at position 2", changed([](Csr& m) { m.row_offsets[2] = 1 << 30; }));
  CHECK_ERROR("end at 7", changed([](Csr& m) { m.row_offsets[4] = 6; }));
  CHECK_ERROR("column of entry 3", changed([](Csr& m) { m.columns[3] = 4; }));
  CHECK_ERROR("column of entry 0", changed([](Csr& m) { m.columns[0] = -1; }));
  CHECK_ERROR("6 values", changed([](Csr& m) { m.values.pop_back(); }));
  CHECK_ERROR("at most 2147483647", changed([](Csr& m) { m.cols = std::size_t{1} << 31; }));
  CHECK_ERROR("hack size 48", SparseMatrix<double>(example, {Format::hll, 48}, device));
  CHECK_ERROR("power of two", SparseMatrix<double>(example, {Format::csr, 0, 3}, device));

  const SparseMatrix<double> matrix(example, {Format::hll}, device);
  DeviceVec<double> x(4, device);
  Queue queue(device);
  CHECK_ERROR("has 4 columns", spmv(matrix, x.subview(1)));
  CHECK_ERROR("'y' overlaps 'x'", spmv(queue, matrix, x, x));
  DeviceVec<double> y(4, device);
  CHECK_ERROR("stored as HLL",
              dispatch(queue, KernelId::spmv_f64_csr_balanced, {matrix, x, y, 1.0, 0.0}));
}

DEVICE_TEST("memory stays near that of CSR, even for HLL with a dense row") {
  const Csr dense_row =
      make(100'000, 100'000, [](auto r) { return r == 50 ? 100'000 : 2; }, anywhere);
  const auto csr_bytes = [](const Csr& csr) { return 12 * csr.nnz() + 4 * csr.rows; };
  CHECK(SparseMatrix<double>(dense_row, {Format::hll}, device).layout().bytes <
        csr_bytes(dense_row) * 5 / 4);
  for (const Csr& csr : shapes<double>()) {
    const SparseMatrix<double> matrix(csr, device);
    CHECK(matrix.layout().bytes <= csr_bytes(csr) * 5 / 4 + 4096);
    CHECK(matrix.layout().reason == SparseMatrix<double>(csr, device).layout().reason);
  }
}

DEVICE_TEST("a large banded matrix gets HLL, also with a few long rows") {
  const auto length = [](auto r) { return r % 9999 == 0 ? 600 : 12; };
  const Csr banded = make(500'000, 501'000, length, [](auto r, auto k) { return r + k; });
  CHECK(SparseMatrix<double>(banded, device).layout().format == Format::hll);
}

TEST_CASE("the cost model tells long rows, short rows and one very long row apart") {
  const auto choice = [](std::size_t rows, auto length) {
    const Csr csr = make(rows, 100'000, length, anywhere);
    detail::QueueState& queue = detail::default_queue(Device::cpu());
    const detail::CsrArrays arrays = detail::checked_csr(queue, detail::raw_of(csr), false);
    const detail::CostModel model{rows, csr.cols, csr.nnz(), arrays.longest_row,
                                  8,    8,        8,         detail::profile_rows(queue, arrays),
                                  132,  50 << 20};
    CHECK(model.profile.line_changes > 0.95);
    std::vector all{model.csr_balanced()};
    for (int lanes = 1; lanes <= 32; lanes *= 2) all.push_back(model.csr_lanes(lanes, 1));
    return std::ranges::min(all, {}, &detail::Estimate::microseconds).threads;
  };
  CHECK(choice(2000, [](auto) { return 120; }) >= 16);
  const int for_pairs = choice(60'000, [](auto) { return 2; });
  CHECK((for_pairs == 1 || for_pairs == 2));
  CHECK(choice(60'000, [](auto r) { return r == 7 ? 50'000 : 2; }) == 0);
}

DEVICE_TEST("the caller's arrays work at either width and base") {
  const Csr csr = shapes<double>()[6];
  check_view<std::int32_t, std::int32_t>(device, csr, 1);
  check_view<std::int64_t, std::int32_t>(device, csr, 0);
  check_view<std::int64_t, std::int64_t>(device, csr, 1);
}

DEVICE_TEST("triplets, transposes and new values keep the caller's order") {
  for (const Format format : {Format::csr, Format::hll}) {
    const SparseOptions options{.format = format, .replaceable = true};
    Csr csr = shapes<double>()[8];
    SparseMatrix<double> direct(csr, options, device);
    Ints rows;
    for (std::size_t r = 0; r < csr.rows; ++r)
      rows.resize(csr.row_offsets[r + 1], static_cast<std::int32_t>(r));
    const auto backwards = [&](auto values) {
      std::reverse(values.begin(), values.end());
      return on(device, values);
    };
    auto built =
        SparseMatrix<double>::from_triplets(csr.rows, csr.cols, backwards(rows),
                                            backwards(csr.columns), backwards(csr.values), options);
    auto flipped = built.transposed(options);
    check_product(built, csr, noise<double>(csr.cols));

    csr.values = noise<double>(csr.nnz(), 9);
    direct.replace_values(on(device, csr.values));
    built.replace_values(backwards(csr.values));
    flipped.replace_values(backwards(csr.values));
    check_product(direct, csr, noise<double>(csr.cols));
    check_product(built, csr, noise<double>(csr.cols));
    check_product(flipped, transpose(csr), noise<double>(csr.rows));
    CHECK_ERROR("replaceable", direct.transposed().replace_values(on(device, csr.values)));
    CHECK_ERROR("row of entry", SparseMatrix<double>::from_triplets(9, csr.cols, on(device, rows),
                                                                    on(device, csr.columns),
                                                                    on(device, csr.values)));
  }
}

DEVICE_TEST("the tuner's choice is right too") {
  const Csr csr = shapes<double>()[4];
  const SparseMatrix<double> matrix(csr, {.tune = true}, device);
  CHECK(matrix.layout().reason.find("fastest of") != std::string::npos);
  check_product(matrix, csr, noise<double>(csr.cols));
}

DEVICE_TEST("a product and its fused reduction give the same bits every time") {
  const Csr csr = make(
      20'000, 20'000, [](auto r) { return r == 777        ? 50'000
                                          : r % 1000 == 0 ? 5000
                                                          : r % 9; },
      anywhere);
  const Doubles host = noise<double>(csr.cols);
  const Doubles expected = harness::SparseReference<double>(csr, host).product;
  const auto p = on(device, host);
  for (const SparseOptions& options : layouts(device)) {
    const SparseMatrix<double> matrix(csr, options, device);
    const auto first = cg_direction(matrix, p, 1.0);
    CHECK(1 / first.alpha ==
          doctest::Approx(std::inner_product(host.begin(), host.end(), expected.begin(), 0.0))
              .epsilon(1e-9));
    for (const int threads : {1, 3, 8}) {
      set_cpu_threads(threads);
      const auto again = cg_direction(matrix, p, 1.0);
      CHECK(again.alpha == first.alpha);
      CHECK(same_bits(again.q.to_host(), first.q.to_host()));
      CHECK(same_bits(spmv(matrix, p).to_host(), first.q.to_host()));
    }
  }
  set_cpu_threads(0);
}

DEVICE_TEST("conjugate gradients stay finite when replayed past convergence") {
  const SparseMatrix<double> matrix(Csr{2, 2, {0, 1, 2}, {0, 1}, {2, 4}}, device);
  const auto inverse = on<double>(device, {0.5, 0.25});
  auto r = on<double>(device, {2, 4});
  auto p = on<double>(device, {1, 1});
  DeviceVec<double> x(2, device), q(2, device);
  DeviceScalar<double> rr(6, device), alpha(device), beta(device);
  Queue queue(device);
  const Graph step = queue.capture([&] {
    cg_direction(queue, matrix, p, rr, q, alpha);
    cg_residual(queue, q, inverse, r, alpha, rr, rr, beta);
    cg_update(queue, r, inverse, x, p, alpha, beta);
  });
  for (int k = 0; k < 5; ++k) step.replay();
  queue.wait();
  CHECK(x.to_host() == Doubles{1, 1});
}

}  // namespace kiln::test
