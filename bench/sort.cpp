// Sorts of keys, and of keys with values.
#include <kiln/kiln.hpp>

#include "bench/sort_keys.hpp"
#include "bench/sweep.hpp"

namespace kiln::bench {
namespace {

template <class K, class V>
void bench_case(Session& session, const Kernel& kernel, Keys<K> given) {
  Queue& queue = session.queue();
  const std::size_t n = given.data.size();
  const std::size_t value_count = kernel.code.size > 0 ? n : 0;
  const auto unsorted = tabulate<K>(n, session.device(), given);
  const auto positions =
      tabulate<V>(value_count, session.device(), [](std::size_t i) { return static_cast<V>(i); });
  DeviceVec<K> keys = unsorted;
  DeviceVec<V> values = positions;
  const Check check{
      [&] {
        keys.copy_from(queue, unsorted);
        values.copy_from(queue, positions);
      },
      [&] { return verify_sorted(keys, values, given, [](std::size_t) { return 0UL; }); }, true};
  const peers::SortProblem problem{type_of<K>, n, keys.data(), values.data(), kernel.code.size};
  session.each_thread_count([&] {
    const Record record{.family = "sort",
                        .kernel = kernel.name,
                        .type = kernel.type,
                        .input = given.name(),
                        .n = n,
                        .bytes = 2.0 * static_cast<double>(n * (sizeof(K) + kernel.code.size))};
    const Work own = [&] {
      value_count > 0 ? sort_by_key(queue, keys, values) : sort(queue, keys);
    };
    session.compare_modes(record, check, {"", own}, session.peers_from([&] {
      return session.settings.on_gpu() ? peers::gpu_sort(queue, problem) : peers::cpu_sort(problem);
    }));
  });
}

template <class K>
void bench_key_type(Session& session, const Kernel& kernel, const Data& data, int bits) {
  if (kernel.type != std::string_view(name_of(type_of<K>))) return;
  const auto run =
      kernel.code.size == 8 ? bench_case<K, std::uint64_t> : bench_case<K, std::uint32_t>;
  run(session, kernel, {data, bits});
}

}  // namespace

void bench_sort_kernel(Session& session, const Kernel& kernel, const Data& data, int bits) {
  const Settings& settings = session.settings;
  if (!settings.selects(kernel.name, kernel.pattern) || !settings.has_type(kernel.type)) return;
  session.attempt(kernel.name, [&] {
    bench_key_type<std::uint32_t>(session, kernel, data, bits);
    bench_key_type<float>(session, kernel, data, bits);
    bench_key_type<std::uint64_t>(session, kernel, data, bits);
    bench_key_type<double>(session, kernel, data, bits);
  });
}

void draw_sort(Session& session, Draw& draw) {
  const char* kernel = draw.one_of({"u32_keys", "f32_keys", "u64_keys", "f64_keys", "u32_pairs32",
                                    "u32_pairs64", "f32_pairs64", "u64_pairs64", "f64_pairs64"});
  const Data data = draw.data();
  bench_sort_kernel(session, *registry().find(std::string("radix_sort_") + kernel), data);
}

void bench_sort(Session& session) {
  for (const Kernel& kernel : registry().kernels) {
    if (kernel.family != std::string_view("sort")) continue;
    for (const std::size_t n :
         session.settings.sizes_or({1000, 100'000, 3'000'000, 1 << 26}, {1000, 1 << 20})) {
      bench_sort_kernel(session, kernel, Data(n));
      if (kernel.name == std::string_view("radix_sort_u32_keys"))
        bench_sort_kernel(session, kernel, Data(n), 16);
    }
  }
}

}  // namespace kiln::bench
