// Small cases whose values can be worked out by hand, on the default device. They anchor what the
// generated references only compare.
#include <cmath>
#include <extra_patterns.hpp>

#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

template <class T>
T first_of(const Chain<T>& chain) {
  return chain.collect().to_host()[0];
}

}  // namespace

TEST_CASE("worked examples: built-in rows") {
  const auto a = of<float>({1, -2, 3});
  const auto k = of<int32_t>({1, 2, 3});
  CHECK(holds(map_add(a, a), {2, -4, 6}));
  CHECK(holds(map_add(k, k), {2, 4, 6}));
  CHECK(holds(map_add_scalar(a, 1), {2, -1, 4}));
  CHECK(holds(map_mul_scalar(a, 2.0), {2, -4, 6}));
  CHECK(holds(map_add_scalar(k, 0x100000001LL), {2, 3, 4}));
  CHECK(holds(map_add_mul_scalar(a, a, 2), {4, -8, 12}));
  CHECK(holds(axpy(a, a, 2), {3, -6, 9}));
  CHECK(holds(normalise(of<uint8_t>({3}), 1.0F, 2.0F), {4}));
  CHECK(holds(gather(a, of<int64_t>({2, 0})), {3, 1}));
  CHECK(reduce_sum(a) == 2);
  CHECK(reduce_min(a) == -2);
  CHECK(reduce_max(k) == 3);
  CHECK(dot(a, a) == 14);
  CHECK(map_add_reduce(k, k) == 12);
  CHECK(map_mul_scalar_reduce(k, 3) == 18);
  CHECK(holds(exclusive_scan(k), {0, 1, 3}));
  CHECK(holds(inclusive_scan(k, 10), {11, 13, 16}));
  CHECK(holds(select_greater(a, 0), {1, 3}));
  CHECK(holds(positive_indices(a), {0, 2}));

  Queue queue;
  DeviceVec<float> out(3);
  DeviceScalar<float> total;
  DeviceScalar<int64_t> count;
  dot(queue, a, a, total);
  exclusive_scan(queue, a, total, out);
  inclusive_scan(queue, out, out);
  CHECK(holds(out, {14, 29, 42}));
  select_greater(queue, a, 2.0F, out, count);
  CHECK(count.to_host() == 1);

  dispatch(queue, KernelId::map_mul_scalar_f32, {a, 2.0F, out});
  dispatch(queue, find_kernel("exclusive_scan_f32"), {out, 1.0F, out});
  const std::vector<Argument> arguments{a, out.view(), total};
  dispatch(queue, kernel(KernelId::dot_f32), arguments);
  CHECK(total.to_host() == -8);
}

TEST_CASE("worked examples: chains") {
  const auto a = of<double>({4, 1});
  const auto b = of<double>({0, 2});
  const double floats = first_of(
      sqrt(a) + exp(b) + exp2(b) + expm1(b) + log(a) + log2(a) + log10(a) + log1p(b) + sin(b) +
      cos(b) + tan(b) + arcsin(b) + arccos(b) + arctan(b) + arctan2(b, a) + sinh(b) + cosh(b) +
      tanh(b) + hypot(a, b) + power(a, b) + square(a) + floor(a) + ceil(a) + trunc(a) + rint(a) +
      copysign(a, -1) + divide(a, 2) + a / 2 + where(~isnan(a) & ~isinf(a) & isfinite(a), M_PI, 0));
  CHECK(std::abs(floats - (45 + std::log(4) + std::log10(4) + 1.5 * M_PI)) < 1e-12);
  CHECK(std::abs(extra::every_float_function(a, b).to_host()[0] - floats) < 1e-12);

  const auto p = of<int32_t>({7});
  const auto q = of<int32_t>({2});
  const int32_t integers =
      first_of(add(p, q) + subtract(p, q) + multiply(p, q) + floor_divide(p, q) + remainder(p, q) +
               negative(p) + square(p) + abs(p) + minimum(p, q) + maximum(p, q) +
               bitwise_and(p, q) + bitwise_or(p, q) + bitwise_xor(p, q) + invert(p) +
               left_shift(p, q) + right_shift(p, q) + floor_divide(p, q) + p % q + (p & q) +
               (p | q) + (p ^ q) + ~p + -p + (p << q) + (p >> q) - p * q +
               cast<int32_t>(equal(p, q) | not_equal(p, q) | less(p, q) | less_equal(p, q) |
                             greater(p, q) | greater_equal(p, q)) +
               cast<int32_t>((p == q) | (p != q) | (p < q) | (p <= q) | (p > q) | (p >= q)));
  CHECK(integers == 145);
  CHECK(holds(extra::every_integer_operator(p, q), {145}));
  const auto byte = of<uint8_t>({10});
  CHECK(first_of(byte + 300) == 54);
  CHECK(first_of(byte & -1) == 10);

  const Chain<double> x(a.view());
  CHECK(first_of(x.add(b).sub(b).mul(a).div(a).add_scalar(2.0).sub_scalar(1).mul_scalar(4.0)) ==
        20);
  CHECK(first_of(a.iter().div_scalar(2.0).transform([](auto u, auto v) { return u - v; }, b)) == 2);
  CHECK(x.sum() == 5);
  CHECK(x.prod() == 4);
  CHECK(x.min() == 1);
  CHECK(x.max() == 4);
  CHECK(x.reduce(Fold::sum) == 5);
  CHECK(holds(x.exclusive_scan(), {0, 4}));
  CHECK(holds(x.exclusive_scan(Fold::prod, 2), {2, 8}));
  CHECK(holds(x.inclusive_scan(Fold::min), {4, 1}));
  CHECK(holds(x.select(b > 0), {1}));
  CHECK(holds(x.inclusive_scan(Fold::max, 9), {9, 9}));
  CHECK(holds(take(a, 1 - counting(2)).collect(), {1, 4}));
  CHECK((constant(2.0, 3) * constant(1.0)).sum() == 6);
  CHECK(holds(fused_collect(a + b), {4, 3}));
  CHECK(fused_reduce(a * b) == 2);
  CHECK(fused_reduce(x, Fold::max) == 4);
  CHECK_ERROR("[map.", fused_collect(a / b - a));
  CHECK(explain(a + b).starts_with("table"));
  CHECK(explain(x, Fold::min).starts_with("table"));

  Queue queue;
  DeviceVec<double> out(2);
  DeviceScalar<double> total;
  DeviceScalar<int64_t> count;
  x.reduce(queue, Fold::sum, total);
  (x * total).collect_into(out);
  (out + 1).collect_into(queue, out);
  out.iter().exclusive_scan(queue, Fold::sum, total, out);
  out.iter().inclusive_scan(queue, Fold::sum, 0, out);
  out.iter().select(queue, b > 0, out, count);
  CHECK(holds(out, {31, 31}));
  CHECK(count.to_host() == 1);
}

TEST_CASE("worked examples: sorts and tables") {
  Queue queue;
  auto keys = of<uint32_t>({3, 1, 2});
  auto values = of<float>({30, 10, 20});
  auto order = argsort(keys);
  CHECK(holds(order, {1, 2, 0}));
  argsort(queue, keys, order, Order::descending);
  sort_by_key(keys, values);
  CHECK(holds(order, {0, 2, 1}));
  CHECK(holds(values, {10, 20, 30}));
  sort_by_key(queue, keys, values, Order::descending);
  sort(keys);
  sort(queue, values.view(), Order::ascending);
  CHECK(holds(keys, {1, 2, 3}));
  CHECK(holds(values, {10, 20, 30}));

  using Map = HashMap<uint32_t, float>;
  Map map;
  map.reserve(100);
  map.insert({1U}, {1.0F});
  map.insert_or_assign(std::vector<uint32_t>{2}, std::vector<float>{2});
  map.insert_or_combine(keys, values, Combine::sum);
  CHECK(holds(map.find(keys, 0), {11, 22, 30}));
  CHECK(holds(map.contains({9U}), {false}));
  CHECK(join_dot(map, keys, values) == 1450);
  CHECK(map.load_factor() == 3.0 / map.capacity());
  const auto known = extra::known_keys(map, keys);
  CHECK(known.total == 63);
  CHECK(known.hits == 3);
  map.erase({1U, 2U});
  const Map::Entries entries = map.entries();
  CHECK(holds(entries.keys, {3}));
  CHECK(holds(entries.values, {30}));
  map.clear();

  DeviceScalar<int64_t> rejected;
  DeviceVec<bool> found(3);
  map.insert(queue, keys, values);
  map.insert_or_assign(queue, keys, values);
  map.insert_or_combine(queue, keys, values, Combine::max);
  map.try_insert(queue, keys, values, rejected);
  map.erase(queue, keys.subview(2));
  map.find(queue, keys, -1, values);
  map.contains(queue, keys, found);
  map.clear(queue);
  CHECK(holds(values, {10, 20, -1}));
  CHECK(holds(found, {true, true, false}));
  CHECK(map.size() == 0);
}

TEST_CASE("worked examples: matrices") {
  using Matrix = SparseMatrix<double>;
  const CsrMatrix<double> csr{2, 2, {0, 2, 3}, {0, 1, 1}, {1, 2, 3}};
  Matrix A(csr, SparseOptions{Format::hll, 32, 1, false, false, true});
  const SparseLayout& layout = A.layout();
  CHECK(A.rows() + A.cols() + A.nnz() == 7);
  CHECK(A.device() == default_device());
  CHECK(layout.format == Format::hll);
  CHECK(layout.hack_size * layout.threads_per_row == 32);
  CHECK(layout.bytes > 0);
  CHECK(layout.variant == "hll32");
  CHECK(!layout.reason.empty());

  Queue queue;
  const DeviceVec<double> x(2, 1.0);
  DeviceVec<double> y(2), history(2);
  CHECK(holds(spmv(A, x), {3, 3}));
  CHECK(holds(spmv(A.transposed(), x), {1, 5}));
  spmv(queue, A, x, y);
  spmv(queue, A, x, 2.0, 1.0, y);
  spmv(A, x, 1.0, -1.0, y);
  CHECK(holds(y, {-6, -6}));
  const auto [residual, mean, span] = extra::relax(A, x, x, history, 2.0);
  CHECK(holds(residual, {-2, -2}));
  CHECK(holds(history, {4, 4}));
  CHECK(mean == -2);
  CHECK(span == 1);

  const CgDirectionResultF64 direction = cg_direction(A, x, 12.0);
  CHECK(holds(direction.q, {3, 3}));
  CHECK(direction.alpha == 2);
  const CgResidualResultF64 step = cg_residual(direction.q, x, y, -1.0, 9.0);
  CHECK(step.next_rr == 18);
  CHECK(step.beta == 2);
  cg_update(x, x, y, history, 1.0, 0.5);
  CHECK(holds(y, {1, 1}));
  CHECK(holds(history, {3, 3}));
  const PagerankStepResultF64 rank = pagerank_step(A, x, x, y, 0.5, 2.0, 0.0);
  CHECK(holds(rank.next_share, {1.75, 1.75}));
  CHECK(rank.next_stranded == 0);
  CHECK(rank.change == 1.5);

  const auto offsets = of<int32_t>({1, 3, 4});
  const auto columns = of<int32_t>({1, 2, 2});
  const auto values = of<double>({4, 5, 6});
  const CsrView<double> view{.rows = 2,
                             .cols = 2,
                             .row_offsets = offsets,
                             .columns = columns,
                             .values = values,
                             .index_base = 1};
  CHECK(holds(spmv(Matrix(view, {.balanced = true}), x), {9, 6}));
  CHECK(holds(spmv(Matrix::borrow(view, {.tune = true}), x), {9, 6}));
  CHECK(Matrix::from_triplets(3, 3, columns, columns, values, {.replaceable = true}).nnz() == 3);
  A.replace_values(values);
  A.replace_values(queue, values);
  const CsrMatrix<double> back = A.to_host();
  CHECK(back.row_offsets == csr.row_offsets);
  CHECK(back.columns == csr.columns);
  CHECK(back.values[2] == 6);
  const SparseMatrix<float> single({1, 1, {0, 1}, {0}, {2}}, default_device());
  CHECK(holds(extra::csr_product(single, of<float>({4})), {8}));
}

TEST_CASE("worked examples: a table of one's own") {
  const auto a = of<float>({1, 5, 3});
  CHECK(holds(extra::conversions(of<uint8_t>({9}), of<bool>({true})), {1}));
  CHECK(holds(extra::positions<int64_t>(2), {0, 1}));
  CHECK(holds(extra::hiding(a, a, a, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1), {12, 24, 18}));
  CHECK(extra::gathered_product(of<int32_t>({1, 5, 3}), of<int32_t>({1, -1, 2})) == 15);
  CHECK(holds(extra::lowest_so_far(of<int32_t>({4, 2})), {2147483647, 4}));
  CHECK(holds(extra::highest_so_far(a, 2), {2, 5, 5}));
  const extra::AboveResultF32 above = extra::above(a, 2);
  CHECK(holds(above.at, {1, 2}));
  CHECK(holds(above.value, {5, 3}));
}

}  // namespace kiln::test
