// Chains: their spellings, their rows, and what happens without one.
#include <extra_patterns.hpp>
#include <numeric>

#include "chains/form.hpp"
#include "chains/listing.hpp"
#include "chains/tree.hpp"
#include "jit/compiler.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test {
namespace {

using Floats = std::vector<float>;
using Longs = std::vector<std::int64_t>;

bool says(const std::string& text, const char* words) {
  return text.find(words) != std::string::npos;
}

}  // namespace

DEVICE_TEST("every spelling of a chain finds the same row") {
  const auto a = on<float>(device, {1, 2});
  const auto b = on<float>(device, {10, 20});
  const DeviceScalar<float> three(3, device);
  for (const Chain<float>&chain :
       {(a + b) * 3.0F, 3 * (b + a), (a.view() + b) * three,
        a.iter().add(b.iter()).mul_scalar(3.0F),
        a.iter().transform([](auto x, auto y) { return (x + y) * 3; }, b)}) {
    CHECK(says(explain(chain), "kiln::map_add_mul_scalar"));
    CHECK(fused_collect(chain).to_host() == Floats{33, 66});
  }
  CHECK(fused_reduce(a * a) == 5);
  CHECK(says(explain(b + 2.0F * a), "kiln::axpy"));
  CHECK((b + 2.0F * a).collect().to_host() == Floats{12, 24});
  CHECK(says(explain(cast<std::int32_t>(a)), "extra::to_i32"));
  CHECK_FALSE(says(explain(a * 3.0F + b * 3.0F), "table:"));
}

DEVICE_TEST("a row that repeats its operands is found in every order of them") {
  const auto x = on<float>(device, {2});
  const auto y = on<float>(device, {3});
  const auto z = on<float>(device, {7});
  for (unsigned order = 0; order < 32; ++order) {
    const auto add = [&](int bit, const Chain<float>& a, const Chain<float>& b) {
      return (order >> bit & 1) != 0 ? b + a : a + b;
    };
    const auto times = [&](int bit, const Chain<float>& a, const Chain<float>& b) {
      return (order >> bit & 1) != 0 ? b * a : a * b;
    };
    const auto products = add(0, times(1, x.iter(), y.iter()), times(2, y.iter(), z.iter()));
    CHECK(fused_collect(times(3, products, add(4, z.iter(), x.iter()))).to_host() == Floats{243});
  }
  CHECK(fused_collect((x * y + y * x) * (x + x)).to_host() == Floats{48});
  CHECK_FALSE(says(explain((x * y + y * z) * (z + y)), "table:"));
}

TEST_CASE("each of kiln's own maps and reductions is found by its chain") {
  const DeviceVec<float> a(2, Device::cpu());
  const DeviceVec<float> b(2, Device::cpu());
  const DeviceVec<std::uint8_t> pixel(2, Device::cpu());
  const DeviceVec<std::int64_t> index(2, Device::cpu());
  const std::pair<std::string, const char*> found[] = {
      {explain(a + b), "::map_add,"},
      {explain(a + 1.0F), "::map_add_scalar,"},
      {explain(a * 2.0F), "::map_mul_scalar,"},
      {explain((cast<double>(pixel) - 1.0) * 2.0), "::normalise,"},
      {explain(take(a, index)), "::gather,"},
      {explain(a.iter(), Fold::sum), "::reduce_sum,"},
      {explain(a.iter(), Fold::min), "::reduce_min,"},
      {explain(a.iter(), Fold::max), "::reduce_max,"},
      {explain(a + b, Fold::sum), "::map_add_reduce,"},
      {explain(2.0F * a, Fold::sum), "::map_mul_scalar_reduce,"},
      {explain(a * b, Fold::sum), "::dot,"},
  };
  for (const auto& path : found) CHECK_MESSAGE(says(path.first, path.second), path.first);
}

DEVICE_TEST("a chain without a row ends in any sink") {
  const std::size_t n = 100'003;
  const Longs host = tabulate<std::int64_t>(n, [](std::size_t i) { return scramble(i) % 100; });
  const Longs values = tabulate<std::int64_t>(
      n, [&](std::size_t i) { return host[i] * host[i] - static_cast<std::int64_t>(i % 50); });
  auto a = on(device, host);
  const auto chain = a * a - counting(n) % 50;
  CHECK(says(explain(chain), device == Device::cpu() ? "interpreter" : "nvrtc"));
  CHECK(chain.collect().to_host() == values);
  CHECK(chain.sum() == std::accumulate(values.begin(), values.end(), std::int64_t{0}));
  CHECK(chain.min() == *std::min_element(values.begin(), values.end()));
  Longs expected(n);
  std::exclusive_scan(values.begin(), values.end(), expected.begin(), std::int64_t{5});
  CHECK(chain.exclusive_scan(Fold::sum, 5).to_host() == expected);
  std::inclusive_scan(values.begin(), values.end(), expected.begin(),
                      [](auto x, auto y) { return std::max(x, y); });
  CHECK(chain.inclusive_scan(Fold::max).to_host() == expected);
  expected.clear();
  std::copy_if(values.begin(), values.end(), std::back_inserter(expected),
               [](auto v) { return v < 0; });
  CHECK(chain.select(chain < 0).to_host() == expected);
  chain.collect_into(a);
  CHECK(a.to_host() == values);
}

DEVICE_TEST("a graph holds a chain, and reads its device scalars anew") {
  Queue queue(device);
  auto a = on<float>(device, {8, 16});
  DeviceScalar<float> divisor(2, device);
  const Graph graph = queue.capture([&] { (a / divisor - 1).collect_into(queue, a); });
  graph.replay();
  divisor.fill(queue, 0.5F);
  graph.replay();
  CHECK(a.to_host() == Floats{5, 13});
}

DEVICE_TEST("a bad gather counts only where its value is used") {
  const auto x = on<float>(device, {5, 6});
  const auto k = on<std::int32_t>(device, {1, -1, 0});
  CHECK(where(k >= 0, take(x, k), 9.0F).collect().to_host() == Floats{6, 9, 5});
  CHECK(take(x, k).select(k >= 0).to_host() == Floats{6, 5});
  CHECK_ERROR("out of range", where(k > 0, 9.0F, take(x, k)).sum());
}

DEVICE_TEST("a chain says what is wrong with it") {
  const DeviceVec<float> a(3, device);
  DeviceVec<float> b(4, device);
  CHECK_ERROR("3 elements with 4", a + b);
  CHECK_ERROR("'out' has 4 elements", (a - a).collect_into(b));
  CHECK_ERROR("no length", constant(1.0F).collect());
  CHECK_ERROR("expr = \"v0 - s0\"", fused_collect(a - 1.0F));
  CHECK_ERROR("op = \"max\"", fused_reduce(a - 1.0F, Fold::max));
  (constant(2.0F) * 4).collect_into(b);
  CHECK(b.to_host() == Floats(4, 8));
  Chain<float> deep = a.iter();
  CHECK_ERROR("200 operations deep", [&] {
    for (int k = 0; k < 300; ++k) deep = deep + deep;
  }());
  CHECK(deep.sum() == 0);  // 2^199 nodes if written out, but only 200 distinct ones.
}

GPU_TEST("with KILN_JIT off, rows still run and other chains name their row") {
  const Setting off("KILN_JIT", "off");
  const auto a = on<float>(device, {1});
  CHECK((a + a).collect().to_host() == Floats{2});
  CHECK_ERROR("KILN_JIT is off. Add this row", tanh(a * a / a).collect());
}

DEVICE_TEST("KILN_RECORD writes each missing row once") {
  const TemporaryFolder folder;
  const Setting record("KILN_RECORD", folder.path / "rows.toml");
  const auto a = on<float>(device, {4});
  for (const float s : {1.0F, 2.0F}) CHECK((sqrt(a) / s + a).sum() == 2 / s + 4);
  CHECK((a + a).sum() == 8);
  const std::string table = read_file(folder.path / "rows.toml");
  CHECK(table.starts_with("version = 1\n"));
  CHECK(says(table, "sqrt(v0) / s0"));
  CHECK(table.find("[map_reduce.chain_") == table.rfind("\n[") + 1);
  CHECK(table.find("expr") == table.rfind("expr"));
}

TEST_CASE("the source of every sink compiles with NVRTC") {
  if (detail::nvrtc_path().empty()) return harness::skip("no NVRTC");
  const DeviceVec<double> a(4, Device::cpu());
  const DeviceVec<std::uint8_t> k(4, Device::cpu());
  const detail::Tree value = detail::tree_of<double>(where(k > 1, take(a, k), sin(a) * 2));
  const detail::Tree keep = detail::tree_of<bool>(k != 0);
  const auto* var = &detail::built_in_fold(Fold::var, Type::f64, true);
  const auto* affine = &detail::fold_at(extra::registry(), 1);
  const std::pair<std::vector<detail::Tree>, detail::Sink> cases[] = {
      {{value}, {}},
      {{value, keep}, {&detail::select_family}},
      {{value}, {&detail::reduce_family, var}},
      {{value}, {&detail::scan_family, var, 0, "exclusive"}},
      {{value, value}, {&detail::reduce_family, affine, 1}},
      {{value, value}, {&detail::scan_family, affine, 1, "inclusive"}}};
  for (int turn = 0; const auto& [roots, sink] : cases) {
    const std::string source = cuda_source(detail::Listing(detail::Canonical(roots), sink));
    CHECK(detail::compile_cuda(source, ++turn % 2 == 0 ? 90 : 75).substr(1, 3) == "ELF");
  }
}

}  // namespace kiln::test
