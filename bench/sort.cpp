#include <kiln/kiln.hpp>

#include "bench/session.hpp"
#include "bench/synthetic_vector.hpp"
#include "harness/case.hpp"
#include "harness/typed.hpp"

namespace kiln::bench {
namespace {

using harness::scramble;

template <class K>
K key_at(std::size_t i, std::uint64_t mask) {
  if constexpr (std::is_floating_point_v<K>)
    return static_cast<K>(static_cast<double>(static_cast<std::int64_t>(scramble(i)) | 1) *
                          0x1p-50);
  else return static_cast<K>(scramble(i) & mask);
}

/// Keys are in order and are the same multiset; values, which start as positions, moved with them
/// stably.
template <class K, class V>
std::string verify_sorted(const DeviceVec<K>& keys, const DeviceVec<V>& values,
                          std::uint64_t mask) {
  const DeviceVec<K> host_keys = on_host(keys);
  const DeviceVec<V> host_values = on_host(values);
  const K* k = host_keys.data();
  const V* v = host_values.data();
  std::size_t wrong = 0;
  std::uint64_t balance = 0;
#pragma omp parallel for reduction(+ : wrong, balance)
  for (std::size_t i = 0; i < keys.size(); ++i) {
    balance += scramble(detail::bits_of(k[i])) - scramble(detail::bits_of(key_at<K>(i, mask)));
    wrong += i > 0 && k[i - 1] > k[i] ? 1 : 0;
    if (v != nullptr)
      wrong +=
          key_at<K>(v[i], mask) != k[i] || (i > 0 && k[i - 1] == k[i] && v[i - 1] >= v[i]) ? 1 : 0;
  }
  return balance != 0 ? "keys were lost or changed" : describe_wrong(wrong);
}

template <class K, class V>
void bench_case(Session& session, const Kernel& kernel, std::size_t n, std::uint64_t mask) {
  Queue& queue = session.queue();
  const std::size_t value_count = kernel.code.size > 0 ? n : 0;
  const auto unsorted =
      tabulate<K>(n, session.device(), [&](std::size_t i) { return key_at<K>(i, mask); });
  const auto positions =
      tabulate<V>(value_count, session.device(), [](std::size_t i) { return static_cast<V>(i); });
  DeviceVec<K> keys = unsorted;
  DeviceVec<V> values = positions;
  const Check check{[&] {
                      keys.copy_from(queue, unsorted);
                      values.copy_from(queue, positions);
                    },
                    [&] { return verify_sorted(keys, values, mask); }, true};
  const peers::SortProblem problem{type_of<K>, n, keys.data(), values.data(), kernel.code.size};
  session.each_thread_count([&] {
    const Record record{.family = "sort",
                        .kernel = kernel.name,
                        .type = kernel.type,
                        .input = ~mask == 0 ? "synthetic random" : "synthetic below 2^16",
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
void bench_key_type(Session& session, const Kernel& kernel, std::size_t n, bool only_random) {
  if (kernel.type != std::string_view(name_of(type_of<K>))) return;
  const auto run =
      kernel.code.size == 8 ? bench_case<K, std::uint64_t> : bench_case<K, std::uint32_t>;
  run(session, kernel, n, ~std::uint64_t{0});
  if (!only_random && std::is_same_v<K, std::uint32_t> && kernel.code.size == 0)
    run(session, kernel, n, 0xffff);
}

}  // namespace

void bench_sort_kernel(Session& session, const Kernel& kernel, std::size_t n, bool only_random) {
  session.attempt(kernel.name, [&] {
    bench_key_type<std::uint32_t>(session, kernel, n, only_random);
    bench_key_type<float>(session, kernel, n, only_random);
    bench_key_type<std::uint64_t>(session, kernel, n, only_random);
    bench_key_type<double>(session, kernel, n, only_random);
  });
}

void bench_sort(Session& session) {
  const Settings& settings = session.settings;
  for (const Kernel& kernel : registry().kernels) {
    if (kernel.family != std::string_view("sort") ||
        !settings.selects(kernel.name, kernel.pattern) || !settings.has_type(kernel.type))
      continue;
    for (const std::size_t n :
         settings.sizes_or({1000, 100'000, 3'000'000, 1 << 26}, {1000, 1 << 20}))
      bench_sort_kernel(session, kernel, n, false);
  }
}

}  // namespace kiln::bench
