// The grid on which kiln meets CUB: sums, scans, selects and sorts, over sizes and types.
#include <fmt/format.h>

#include <iostream>
#include <kiln/kiln.hpp>

#include "bench/jobs.hpp"

namespace kiln::bench {
namespace {

/// In [0, 1).
float share_at(std::size_t i) { return static_cast<float>(harness::scramble(i) >> 40) * 0x1p-24F; }

/// `problem` needs no form, and `record` no names.
void compare(Session& session, const std::string& name, Record record, peers::DenseProblem problem,
             const Check& check, const Work& work) {
  const Kernel& kernel = *registry().find(name);
  problem.form = kernel.code.form;
  record.kernel = name;
  record.type = kernel.type;
  record.n = problem.n;
  session.each_thread_count(
      [&] { session.compare_modes(record, check, {"", work}, session.dense_peers(problem)); });
}

bool is_wanted(const Session& session, const std::string& row, const std::string& type) {
  return session.settings.has_type(type) && session.settings.selects(row + "_" + type, row);
}

template <class T>
void bench_sum_and_scan(Session& session, std::size_t n) {
  const std::string type = name_of(type_of<T>);
  if (!is_wanted(session, "reduce_sum", type) && !is_wanted(session, "exclusive_scan", type))
    return;
  Queue& queue = session.queue();
  const auto bytes = static_cast<double>(n * sizeof(T));
  const auto steps =
      tabulate<T>(n, session.device(), [](std::size_t i) { return static_cast<T>(step_at(i)); });
  std::int64_t exact = 0;
#pragma omp parallel for reduction(+ : exact)
  for (std::size_t i = 0; i < n; ++i) exact += step_at(i);

  DeviceScalar<T> total(session.device());
  if (is_wanted(session, "reduce_sum", type)) {
    compare(session, "reduce_sum_" + type,
            {.family = "reduce", .kernel = "", .type = "", .bytes = bytes},
            {"", n, {steps.data()}, 0, nullptr, total.data()},
            {[&] { total.fill(queue, static_cast<T>(exact + 1)); },
             [&] { return total.to_host() == static_cast<T>(exact) ? "" : "the sum is wrong"; }},
            [&] { reduce_sum(queue, steps, total); });
  }
  if (!is_wanted(session, "exclusive_scan", type)) return;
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
  compare(session, "exclusive_scan_" + type,
          {.family = "scan", .kernel = "", .type = "", .bytes = 2 * bytes},
          {"", n, {steps.data()}, 0, sums.data(), nullptr}, {[&] { sums.fill(7); }, verify},
          [&] { exclusive_scan(queue, steps, T{0}, sums); });
}

void bench_select(Session& session, std::size_t n, int percent) {
  if (!is_wanted(session, "select_greater", "f32")) return;
  const float threshold = 1 - static_cast<float>(percent) / 100;
  const auto shares = tabulate<float>(n, session.device(), share_at);
  auto expected = tabulate<float>(n, Device::cpu(), share_at);
  float* wanted = expected.data();
  std::size_t count = 0;
  for (std::size_t i = 0; i < n; ++i) {
    const float share = wanted[count] = wanted[i];
    count += share > threshold ? 1 : 0;
  }
  auto kept = DeviceVec<float>::uninitialized(n, session.device());
  DeviceScalar<std::int64_t> found(session.device());
  const Check check{[&] {
                      kept.fill(-1);
                      found.fill(session.queue(), -1);
                    },
                    [&]() -> std::string {
                      if (found.to_host() != std::int64_t(count)) return "the count is wrong";
                      return describe_wrong(count_wrong(kept, [&](std::size_t i, float value) {
                        return i >= count || value == wanted[i];
                      }));
                    }};
  compare(session, "select_greater_f32",
          {.family = "select",
           .kernel = "",
           .type = "",
           .input = fmt::format("synthetic, {}% kept", percent),
           .bytes = 4.0 * static_cast<double>(n + count)},
          {"", n, {shares.data()}, detail::bits_of(threshold), kept.data(), found.data()}, check,
          [&] { select_greater(session.queue(), shares, threshold, kept, found); });
}

}  // namespace

void bench_grid(Session& session) {
  Settings& settings = session.settings;
  if (settings.modes.empty() && settings.on_gpu()) settings.modes = {"graph"};
  for (const std::size_t n :
       settings.sizes_or({1000, 100'000, 3'000'000, 200'000'000}, {1000, 3'000'000})) {
    session.attempt("sums and scans", [&] {
      bench_sum_and_scan<float>(session, n);
      bench_sum_and_scan<std::uint32_t>(session, n);
      bench_sum_and_scan<double>(session, n);
      bench_sum_and_scan<std::uint64_t>(session, n);
    });
    for (const int percent : {1, 50, 99})
      session.attempt("select_greater_f32", [&] { bench_select(session, n, percent); });
    for (const Kernel& kernel : registry().kernels) {
      if (kernel.family == std::string_view("sort") && kernel.code.size != 4 &&
          settings.has_type(kernel.type) && settings.selects(kernel.name, kernel.pattern))
        bench_sort_kernel(session, kernel, n, true);
    }
  }
  std::vector<const Record*> compared;
  for (const Record& record : session.records()) {
    if (record.peer_us > 0) compared.push_back(&record);
  }
  if (!compared.empty()) print_mean(std::cout, "the grid", compared);
}

}  // namespace kiln::bench
