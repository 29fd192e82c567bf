// Every public name of the first release, used as a program of that time would use it. Never edit
// this file to make a test pass.
#include <cmath>
#include <iostream>
#include <kiln/kiln.hpp>
#include <released_patterns.hpp>
#include <sstream>

namespace {

using kiln::DeviceScalar;
using kiln::DeviceVec;
using kiln::Fold;
using kiln::View;
using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

int failures = 0;

void expect(bool holds, int line) {
  if (holds) return;
  std::cerr << "program.cpp:" << line << " does not hold\n";
  ++failures;
}
#define EXPECT(...) expect((__VA_ARGS__), __LINE__)

template <class T>
DeviceVec<T> of(std::initializer_list<T> values) {
  return DeviceVec<T>::from_host(values);
}
template <class V>
bool holds(const V& vector, const std::vector<typename V::value_type>& values) {
  return vector.to_host() == values;
}
template <class T>
T first(const kiln::Chain<T>& chain) {
  return chain.collect().to_host()[0];
}
template <class F>
bool throws(F f) {
  try {
    f();
  } catch (const kiln::Error& error) {
    return static_cast<const std::runtime_error&>(error).what()[0] != '\0';
  }
  return false;
}

// The program's own functions on kiln's types, under names that kiln may come to use.
int argmax(View<const float> /*x*/) { return -5; }
int argmin(View<const float> /*x*/) { return -6; }
int mean_var(View<const float> /*x*/) { return -7; }
int softmax(View<const float> /*x*/, int64_t /*width*/) { return -8; }
int fma(View<const float> /*a*/, View<const float> /*b*/, View<const float> /*c*/) { return -9; }
template <class V>
int sign(const V& /*v*/) {
  return -10;
}

template <class Enum>
constexpr bool numbered(std::initializer_list<Enum> values) {
  int next = 0;
  for (const Enum value : values) {
    if (static_cast<int>(value) != next++) return false;
  }
  return true;
}

void names() {
  using enum kiln::Type;
  using kiln::Role;
  static_assert(numbered({boolean, u8, i32, u32, i64, u64, f32, f64}));
  static_assert(numbered({Fold::sum, Fold::prod, Fold::min, Fold::max}));
  static_assert(numbered({Role::length, Role::matrix, Role::table, Role::input, Role::inout,
                          Role::scalar, Role::output, Role::result}));
  static_assert(numbered({kiln::Backend::cpu, kiln::Backend::cuda}));
  static_assert(numbered({kiln::Order::ascending, kiln::Order::descending}));
  static_assert(numbered({kiln::Combine::sum, kiln::Combine::min, kiln::Combine::max}));
  static_assert(numbered({kiln::Format::automatic, kiln::Format::csr, kiln::Format::hll}));
  static_assert(kiln::Element<uint8_t> && !kiln::Element<long double>);
  static_assert(kiln::type_of<uint64_t> == u64 && kiln::size_of(f32) == 4);
  EXPECT(kiln::name_of(boolean) == std::string("bool") && kiln::version()[0] != '\0');

  const auto x = of<float>({1});
  EXPECT(argmax(x) + argmin(x) + mean_var(x) + softmax(x, 1) + fma(x, x, x) + sign(x) == -45);
}

void devices_and_vectors() {
  const kiln::Device cpu{kiln::Backend::cpu, 0};
  EXPECT(cpu == kiln::Device::cpu() && kiln::Device::cuda(1).ordinal == 1);
  EXPECT(kiln::gpu_count() > 0 || kiln::default_device().backend == cpu.backend);
  EXPECT(kiln::device_name(cpu).starts_with("cpu"));
  kiln::set_cpu_threads(3);
  EXPECT(kiln::cpu_threads() == 3);
  kiln::set_cpu_threads(0);
  kiln::release_memory();
  kiln::release_memory(cpu);

  DeviceVec<float> zeros(2), sevens(2, 7.0F), on_cpu(2, cpu), none;
  auto raw = DeviceVec<float>::uninitialized(2);
  const std::vector<float> host{1, 2};
  std::vector<float> back(2);
  raw.copy_from_host(host);
  raw.copy_to_host(back);
  on_cpu.copy_from(raw);
  EXPECT(back == host && on_cpu.data()[1] == 2 && on_cpu.device() == cpu && none.empty());
  EXPECT(holds(DeviceVec<float>(sevens.view(), cpu), {7, 7}) && holds(zeros, {0, 0}));
  EXPECT(holds(DeviceVec<bool>::from_host(std::vector<bool>{true}), {true}));
  none = sevens;
  none.subview(1).fill(3);
  EXPECT(holds(none, {7, 3}) && holds(none.subview(0, 1), {7}) && none.size() == 2);

  const View<float> foreign(back.data(), back.size(), cpu);
  const View<const float> reading = foreign;
  foreign.subview(0, 1).copy_from(reading.subview(1));
  EXPECT(holds(reading, {2, 2}) && !reading.empty() && reading.data() == back.data());
  foreign.copy_from_host(host);
  reading.copy_to_host(std::span(on_cpu.data(), reading.size()));
  EXPECT(reading.iter().sum() == 3 && reading.device() == cpu);

  DeviceScalar<float> scalar(2.0F), zero, placed(cpu);
  scalar.fill(4);
  const kiln::Scalar<float> by_value(3), by_address(scalar);
  const kiln::ExactScalar<float> exact(1.5F);
  EXPECT(by_value.value == 3 && by_address.on_device == &scalar && exact.value == 1.5F);
  EXPECT(holds(scalar.view(), {4}) && zero.to_host() == 0 && *placed.data() == 0);
  EXPECT(placed.device() == cpu);

  kiln::Queue queue, other(kiln::default_device());
  const kiln::Stream stream = queue.stream();
  EXPECT((stream == nullptr) == (queue.device() == cpu) && queue.scratch_bytes() == 0);
  EXPECT(throws([&] { kiln::Queue::wrap(nullptr, cpu); }));
  const kiln::Graph graph = queue.capture([&] {
    scalar.fill(queue, 1);
    raw.fill(queue, 5);
    zeros.copy_from(queue, raw);
    none.view().fill(queue, 6);
    sevens.view().copy_from(queue, none);
  });
  graph.replay();
  other.wait_for(queue);
  other.wait();
  EXPECT(holds(zeros, {5, 5}) && holds(sevens, {6, 6}) && scalar.to_host() == 1);
}

void dense_rows() {
  const auto a = of<float>({1, -2, 3});
  const auto k = of<int32_t>({1, 2, 3});
  EXPECT(holds(kiln::map_add(a, a), {2, -4, 6}) && holds(map_add(k, k), {2, 4, 6}));
  EXPECT(holds(map_add_scalar(a, 1), {2, -1, 4}) && holds(map_mul_scalar(a, 2.0), {2, -4, 6}));
  EXPECT(holds(map_add_scalar(k, 0x100000001LL), {2, 3, 4}));
  EXPECT(holds(map_add_mul_scalar(a, a, 2), {4, -8, 12}) && holds(axpy(a, a, 2), {3, -6, 9}));
  EXPECT(holds(normalise(of<uint8_t>({3}), 1.0F, 2.0F), {4}));
  EXPECT(holds(gather(a, of<int64_t>({2, 0})), {3, 1}));
  EXPECT(reduce_sum(a) == 2 && reduce_min(a) == -2 && reduce_max(k) == 3 && dot(a, a) == 14);
  EXPECT(map_add_reduce(k, k) == 12 && map_mul_scalar_reduce(k, 3) == 18);
  EXPECT(holds(exclusive_scan(k), {0, 1, 3}) && holds(inclusive_scan(k, 10), {11, 13, 16}));
  EXPECT(holds(select_greater(a, 0), {1, 3}) && holds(positive_indices(a), {0, 2}));

  kiln::Queue queue;
  DeviceVec<float> out(3);
  DeviceScalar<float> total;
  DeviceScalar<int64_t> count;
  kiln::dot(queue, a, a, total);
  kiln::exclusive_scan(queue, a, total, out);
  kiln::inclusive_scan(queue, out, out);
  EXPECT(holds(out, {14, 29, 42}));
  kiln::select_greater(queue, a, 2.0F, out, count);
  EXPECT(count.to_host() == 1);

  const kiln::Registry& registry = kiln::registry();
  const kiln::Kernel& kernel = kiln::kernel(kiln::KernelId::dot_f32);
  const kiln::Parameter& parameter = kernel.parameters[0];
  EXPECT(&kernel == registry.find("dot_f32") && &kernel == &kiln::find_kernel("kiln::dot_f32"));
  EXPECT(&kernel == &registry.at(static_cast<int>(kiln::KernelId::dot_f32)));
  EXPECT(registry.abi_version == released::registry().abi_version && !registry.kernels.empty());
  EXPECT(kiln::registries().front() == &registry && kiln::Pattern::dot != kiln::Pattern::spmv);
  std::ostringstream text;
  text << registry.name << ' ' << kernel.name << ' ' << kernel.pattern << ' ' << kernel.family
       << ' ' << kernel.type << ' ' << kernel.variant << ' ' << parameter.name;
  EXPECT(text.str() == "kiln dot_f32 dot map_reduce f32  a" && kernel.runs_on_cpu());
  EXPECT(kernel.runs_on_cuda() || kiln::default_device() == kiln::Device::cpu());
  EXPECT(parameter.role == kiln::Role::input && parameter.type == parameter.key_type);
  EXPECT(parameter.elementwise && !parameter.gathered && !parameter.multiplied);
  kiln::dispatch(queue, kiln::KernelId::map_mul_scalar_f32, {a, 2.0F, out});
  kiln::dispatch(queue, kiln::find_kernel("exclusive_scan_f32"), {out, 1.0F, out});
  const std::vector<kiln::Argument> arguments{a, out.view(), total};
  kiln::dispatch(queue, kernel, arguments);
  EXPECT(total.to_host() == -8);
}

void chains() {
  const auto a = of<double>({4, 1});
  const auto b = of<double>({0, 2});
  const double floats = first(
      sqrt(a) + exp(b) + exp2(b) + expm1(b) + log(a) + log2(a) + log10(a) + log1p(b) + sin(b) +
      cos(b) + tan(b) + arcsin(b) + arccos(b) + arctan(b) + arctan2(b, a) + sinh(b) + cosh(b) +
      tanh(b) + hypot(a, b) + power(a, b) + square(a) + floor(a) + ceil(a) + trunc(a) + rint(a) +
      copysign(a, -1) + divide(a, 2) + a / 2 + where(~isnan(a) & ~isinf(a) & isfinite(a), M_PI, 0));
  EXPECT(std::abs(floats - (45 + std::log(4) + std::log10(4) + 1.5 * M_PI)) < 1e-12);
  EXPECT(std::abs(released::floats(a, b).to_host()[0] - floats) < 1e-12);

  const auto p = of<int32_t>({7});
  const auto q = of<int32_t>({2});
  const int32_t integers =
      first(add(p, q) + subtract(p, q) + multiply(p, q) + floor_divide(p, q) + remainder(p, q) +
            negative(p) + square(p) + abs(p) + minimum(p, q) + maximum(p, q) + bitwise_and(p, q) +
            bitwise_or(p, q) + bitwise_xor(p, q) + invert(p) + left_shift(p, q) +
            right_shift(p, q) + floor_divide(p, q) + p % q + (p & q) + (p | q) + (p ^ q) + ~p + -p +
            (p << q) + (p >> q) - p * q +
            kiln::cast<int32_t>(equal(p, q) | not_equal(p, q) | less(p, q) | less_equal(p, q) |
                                greater(p, q) | greater_equal(p, q)) +
            kiln::cast<int32_t>((p == q) | (p != q) | (p < q) | (p <= q) | (p > q) | (p >= q)));
  EXPECT(integers == 145 && holds(released::integers(p, q), {145}));
  const auto byte = of<uint8_t>({10});
  EXPECT(first(byte + 300) == 54 && first(byte & -1) == 10);

  const kiln::Chain<double> x(a.view());
  EXPECT(first(x.add(b).sub(b).mul(a).div(a).add_scalar(2.0).sub_scalar(1).mul_scalar(4.0)) == 20);
  EXPECT(first(a.iter().div_scalar(2.0).transform([](auto u, auto v) { return u - v; }, b)) == 2);
  EXPECT(x.sum() == 5 && x.prod() == 4 && x.min() == 1 && x.max() == 4 && x.reduce(Fold::sum) == 5);
  EXPECT(holds(x.exclusive_scan(), {0, 4}) && holds(x.exclusive_scan(Fold::prod, 2), {2, 8}));
  EXPECT(holds(x.inclusive_scan(Fold::min), {4, 1}) && holds(x.select(b > 0), {1}));
  EXPECT(holds(x.inclusive_scan(Fold::max, 9), {9, 9}));
  EXPECT(holds(take(a, 1 - kiln::counting(2)).collect(), {1, 4}));
  EXPECT((kiln::constant(2.0, 3) * kiln::constant(1.0)).sum() == 6);
  EXPECT(holds(fused_collect(a + b), {4, 3}) && fused_reduce(a * b) == 2);
  EXPECT(fused_reduce(x, Fold::max) == 4 && throws([&] { return fused_collect(a - b); }));
  EXPECT(explain(a + b).starts_with("table") && explain(x, Fold::min).starts_with("table"));

  kiln::Queue queue;
  DeviceVec<double> out(2);
  DeviceScalar<double> total;
  DeviceScalar<int64_t> count;
  x.reduce(queue, Fold::sum, total);
  (x * total).collect_into(out);
  (out + 1).collect_into(queue, out);
  out.iter().exclusive_scan(queue, Fold::sum, total, out);
  out.iter().inclusive_scan(queue, Fold::sum, 0, out);
  out.iter().select(queue, b > 0, out, count);
  EXPECT(holds(out, {31, 31}) && count.to_host() == 1);
}

void sorts_and_tables() {
  kiln::Queue queue;
  auto keys = of<uint32_t>({3, 1, 2});
  auto values = of<float>({30, 10, 20});
  auto order = argsort(keys);
  EXPECT(holds(order, {1, 2, 0}));
  kiln::argsort(queue, keys, order, kiln::Order::descending);
  sort_by_key(keys, values);
  EXPECT(holds(order, {0, 2, 1}) && holds(values, {10, 20, 30}));
  sort_by_key(queue, keys, values, kiln::Order::descending);
  sort(keys);
  sort(queue, values.view(), kiln::Order::ascending);
  EXPECT(holds(keys, {1, 2, 3}) && holds(values, {10, 20, 30}));

  using Map = kiln::HashMap<uint32_t, float>;
  static_assert(std::is_same_v<Map::key_type, uint32_t> && std::is_same_v<Map::mapped_type, float>);
  Map map, placed(kiln::Device::cpu());
  const Map other(kiln::HashOptions{kiln::HashVariant::linear_prime_mod_1, 0.4, 0.6});
  const kiln::HashOptions options{.variant = kiln::HashVariant::double_murmur_4};
  EXPECT(options.min_load < options.max_load && other.empty() && placed.device().ordinal == 0);
  map.reserve(100);
  map.insert({1U}, {1.0F});
  map.insert_or_assign(std::vector<uint32_t>{2}, std::vector<float>{2});
  map.insert_or_combine(keys, values, kiln::Combine::sum);
  EXPECT(holds(map.find(keys, 0), {11, 22, 30}) && holds(map.contains({9U}), {false}));
  EXPECT(join_dot(map, keys, values) == 1450 && map.load_factor() == 3.0 / map.capacity());
  const released::KnownResultF32 known = released::known(map, keys);
  EXPECT(known.total == 63 && known.hits == 3);
  map.erase({1U, 2U});
  const Map::Entries entries = map.entries();
  EXPECT(holds(entries.keys, {3}) && holds(entries.values, {30}));
  map.clear();

  DeviceScalar<int64_t> rejected;
  DeviceVec<bool> found(3);
  map.insert(queue, keys, values);
  map.insert_or_assign(queue, keys, values);
  map.insert_or_combine(queue, keys, values, kiln::Combine::max);
  map.try_insert(queue, keys, values, rejected);
  map.erase(queue, keys.subview(2));
  map.find(queue, keys, -1, values);
  map.contains(queue, keys, found);
  map.clear(queue);
  EXPECT(holds(values, {10, 20, -1}) && holds(found, {true, true, false}) && map.size() == 0);
}

void matrices() {
  using Matrix = kiln::SparseMatrix<double>;
  const kiln::CsrMatrix<double> csr{2, 2, {0, 2, 3}, {0, 1, 1}, {1, 2, 3}};
  Matrix A(csr, kiln::SparseOptions{kiln::Format::hll, 32, 1, false, false, true});
  const kiln::SparseLayout& layout = A.layout();
  EXPECT(A.rows() + A.cols() + A.nnz() == 7 && A.device() == kiln::default_device());
  EXPECT(layout.format == kiln::Format::hll && layout.hack_size * layout.threads_per_row == 32);
  EXPECT(layout.bytes > 0 && layout.variant == "hll32" && !layout.reason.empty());

  kiln::Queue queue;
  const DeviceVec<double> x(2, 1.0);
  DeviceVec<double> y(2), history(2);
  EXPECT(holds(spmv(A, x), {3, 3}) && holds(spmv(A.transposed(), x), {1, 5}));
  spmv(queue, A, x, y);
  spmv(queue, A, x, 2.0, 1.0, y);
  spmv(A, x, 1.0, -1.0, y);
  EXPECT(holds(y, {-6, -6}));
  const auto [residual, mean, span] = released::relax(A, x, x, history, 2.0);
  EXPECT(holds(residual, {-2, -2}) && holds(history, {4, 4}) && mean == -2 && span == 4);

  const kiln::CgDirectionResultF64 direction = cg_direction(A, x, 12.0);
  EXPECT(holds(direction.q, {3, 3}) && direction.alpha == 2);
  const kiln::CgResidualResultF64 step = cg_residual(direction.q, x, y, -1.0, 9.0);
  EXPECT(step.next_rr == 18 && step.beta == 2);
  cg_update(x, x, y, history, 1.0, 0.5);
  EXPECT(holds(y, {1, 1}) && holds(history, {3, 3}));
  const kiln::PagerankStepResultF64 rank = pagerank_step(A, x, x, y, 0.5, 2.0, 0.0);
  EXPECT(holds(rank.next_share, {1.75, 1.75}) && rank.next_stranded == 0 && rank.change == 1.5);

  const auto offsets = of<int32_t>({1, 3, 4});
  const auto columns = of<int32_t>({1, 2, 2});
  const auto values = of<double>({4, 5, 6});
  const kiln::CsrView<double> view{.rows = 2,
                                   .cols = 2,
                                   .row_offsets = offsets,
                                   .columns = columns,
                                   .values = values,
                                   .index_base = 1};
  EXPECT(holds(spmv(Matrix(view, {.balanced = true}), x), {9, 6}));
  EXPECT(holds(spmv(Matrix::borrow(view, {.tune = true}), x), {9, 6}));
  EXPECT(Matrix::from_triplets(3, 3, columns, columns, values, {.replaceable = true}).nnz() == 3);
  A.replace_values(values);
  A.replace_values(queue, values);
  const kiln::CsrMatrix<double> back = A.to_host();
  EXPECT(back.row_offsets == csr.row_offsets && back.columns == csr.columns && back.values[2] == 6);
  const kiln::SparseMatrix<float> single({1, 1, {0, 1}, {0}, {2}}, kiln::default_device());
  EXPECT(holds(released::csr_product(single, of<float>({4})), {8}));

  std::ostringstream text;
  kiln::write_matrix_market(text, csr);
  kiln::write_matrix_market(text, csr.values);
  kiln::write_matrix_market("matrix.mtx", csr);
  kiln::write_matrix_market("vector.mtx", csr.values);
  EXPECT(text.str().starts_with("%%MatrixMarket matrix coordinate real general"));
  EXPECT(kiln::read_matrix_market<float>("matrix.mtx").nnz() == 3);
  EXPECT(kiln::read_matrix_market_vector<double>("vector.mtx") == csr.values);
}

void own_table() {
  const auto a = of<float>({1, 5, 3});
  EXPECT(holds(released::conversions(of<uint8_t>({9}), of<bool>({true})), {1}));
  EXPECT(holds(released::ramp(2, 0.5), {0, 0.5}) && holds(released::positions<int64_t>(2), {0, 1}));
  EXPECT(holds(released::argmax(a, a, a, 1, 1, 1, 1, 1, 1, 1, 1, 1), {12, 24, 18}));
  EXPECT(released::folds(a, of<int32_t>({1, -1, 2})) == 15);
  EXPECT(holds(released::lowest_so_far(of<int32_t>({4, 2})), {2147483647, 4}));
  EXPECT(holds(released::highest_so_far(a, 2), {2, 5, 5}));
  const released::AboveResultF32 above = released::above(a, 2);
  EXPECT(holds(above.at, {1, 2}) && holds(above.value, {5, 3}));

  kiln::Queue queue;
  DeviceVec<float> y(3);
  released::dispatch(queue, released::KernelId::named_gather_f32, {a, y});
  EXPECT(throws([&] { queue.wait(); }) && holds(y, {1, 1, 5}));
  EXPECT(&released::kernel(released::KernelId::folds_f32) == &kiln::find_kernel("folds_f32"));
  EXPECT(released::registered && released::Pattern::floats != released::Pattern::known);
}

}  // namespace

int main() {
  names();
  devices_and_vectors();
  dense_rows();
  chains();
  sorts_and_tables();
  matrices();
  own_table();
  return failures;
}
