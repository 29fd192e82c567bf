// Sums, scans and selects; and the grid, which lists them and the sorts over sizes and types.

#include <iostream>

#include "bench/jobs.hpp"
#include "bench/summary.hpp"
#include "bench/sweep.hpp"
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

/// `problem` needs no form.
void compare(Session& session, const Record& record, peers::DenseProblem problem,
             const Check& check, const Work& work) {
  problem.form = registry().find(record.kernel)->code.form;
  session.each_thread_count(
      [&] { session.compare_modes(record, check, {"", work}, session.dense_peers(problem)); });
}

template <class T>
void bench_sum(Session& session, std::size_t n) {
  if (!session.settings.wants("reduce_sum", type_name<T>())) return;
  Queue& queue = session.queue();
  const auto terms = steps<T>(n, session.device());
  std::int64_t exact = 0;
#pragma omp parallel for reduction(+ : exact)
  for (std::size_t i = 0; i < n; ++i) exact += step_at(i);
  DeviceScalar<T> total(session.device());
  compare(session, job_record<T>("reduce", "reduce_sum", "synthetic", n, n * sizeof(T)),
          {"", n, {terms.data()}, 0, nullptr, total.data()},
          {[&] { total.fill(queue, static_cast<T>(exact + 1)); },
           [&] { return total.to_host() == static_cast<T>(exact) ? "" : "the sum is wrong"; }},
          [&] { reduce_sum(queue, terms, total); });
}

template <class T>
void bench_scan(Session& session, std::size_t n) {
  if (!session.settings.wants("exclusive_scan", type_name<T>())) return;
  const auto terms = steps<T>(n, session.device());
  auto sums = DeviceVec<T>::uninitialized(n, session.device());
  const auto verify = [&] {
    const DeviceVec<T> host = on_host(sums);
    const T* found = host.data();
    std::size_t wrong = found[0] != 0 ? 1 : 0;
#pragma omp parallel for reduction(+ : wrong)
    for (std::size_t i = 1; i < n; ++i)
      wrong += found[i] != static_cast<T>(found[i - 1] + static_cast<T>(step_at(i - 1))) ? 1 : 0;
    return describe_wrong(wrong);
  };
  compare(session, job_record<T>("scan", "exclusive_scan", "synthetic", n, 2 * n * sizeof(T)),
          {"", n, {terms.data()}, 0, sums.data(), nullptr}, {[&] { sums.fill(7); }, verify},
          [&] { exclusive_scan(session.queue(), terms, T{0}, sums); });
}

template <class T>
void bench_select(Session& session, const Data& data, double threshold) {
  if (!session.settings.wants("select_greater", type_name<T>())) return;
  const std::size_t n = data.size();
  auto expected = tabulate<T>(n, Device::cpu(), [&](std::size_t i) { return data.share<T>(i); });
  const DeviceVec<T> shares(expected, session.device());
  T* wanted = expected.data();
  std::size_t count = 0;
  for (std::size_t i = 0; i < n; ++i) {
    const T share = wanted[count] = wanted[i];
    count += share > T(threshold) ? 1 : 0;
  }
  auto kept = DeviceVec<T>::uninitialized(n, session.device());
  DeviceScalar<std::int64_t> found(session.device());
  const Check check{[&] { kept.fill(-1), found.fill(session.queue(), -1); },
                    [&]() -> std::string {
                      if (found.to_host() != std::int64_t(count)) return "the count is wrong";
                      return describe_wrong(count_wrong(kept, [&](std::size_t i, T value) {
                        return i >= count || value == wanted[i];
                      }));
                    }};
  const std::string input = formatted("{}, {}% kept", data.name(), (100 * count + n / 2) / n);
  compare(session, job_record<T>("select", "select_greater", input, n, (n + count) * sizeof(T)),
          {"", n, {shares.data()}, detail::bits_of(T(threshold)), kept.data(), found.data()}, check,
          [&] { select_greater(session.queue(), shares, T(threshold), kept, found); });
}

using Sized = void(Session&, std::size_t);
constexpr Sized* sums_and_scans[] = {
    bench_sum<float>,  bench_scan<float>,  bench_sum<std::uint32_t>, bench_scan<std::uint32_t>,
    bench_sum<double>, bench_scan<double>, bench_sum<std::uint64_t>, bench_scan<std::uint64_t>};

}  // namespace

void draw_dense(Session& session, Draw& draw) {
  if (draw.chance(0.5)) {
    Sized* bench = sums_and_scans[draw.below(std::size(sums_and_scans))];
    return bench(session, draw.size());
  }
  if (draw.chance(0.5)) return draw_sort(session, draw);
  const auto bench = draw.either(bench_select<float>, bench_select<double>);
  const Data data = draw.data();
  bench(session, data, draw.between(0, 1));
}

void bench_grid(Session& session) {
  Settings& settings = session.settings;
  if (settings.modes.empty() && settings.on_gpu()) settings.modes = {"graph"};
  for (const std::size_t n :
       settings.sizes_or({1000, 100'000, 3'000'000, 200'000'000}, {1000, 3'000'000})) {
    for (Sized* bench : sums_and_scans)
      session.attempt("sums and scans", [&] { bench(session, n); });
    for (const double threshold : {0.99, 0.5, 0.01})
      session.attempt("selects", [&] { bench_select<float>(session, Data(n), threshold); });
    for (const Kernel& kernel : registry().kernels) {
      if (kernel.family == std::string_view("sort") && kernel.code.size != 4)
        bench_sort_kernel(session, kernel, Data(n));
    }
  }
  std::vector<const Record*> compared;
  for (const Record& record : session.records()) {
    if (record.peer_us > 0) compared.push_back(&record);
  }
  if (!compared.empty()) print_summary(std::cout, "the grid", compared);
}

}  // namespace kiln::bench
