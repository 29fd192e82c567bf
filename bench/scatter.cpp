// Histograms, scatters and group-bys, over the number of bins.
#include <fmt/format.h>

#include "bench/jobs.hpp"

namespace kiln::bench {
namespace {

using peers::Job;

constexpr std::size_t most_on_chip = 4096;

struct Indices {
  std::size_t n;
  std::size_t bins;
  const char* order;

  std::int32_t operator()(std::size_t i) const {
    if (*order == 'r') return random_below(i, bins);
    return static_cast<std::int32_t>(*order == 's' ? i * bins / n : bins - 1);
  }

  /// The sum of term(i) in each bin.
  template <class Term>
  std::vector<std::int64_t> totals(Term term) const {
    std::vector<std::int64_t> all(bins);
#pragma omp parallel
    {
      std::vector<std::int64_t> own(bins);
#pragma omp for nowait
      for (std::size_t i = 0; i < n; ++i) own[(*this)(i)] += term(i);
#pragma omp critical
      for (std::size_t bin = 0; bin < bins; ++bin) all[bin] += own[bin];
    }
    return all;
  }

  Record record(const char* kernel, const char* type, const char* what, int bytes_each) const {
    return {.family = "scatter",
            .kernel = kernel,
            .type = type,
            .input = fmt::format("synthetic {}, {} {}", order, bins, what),
            .n = n,
            .bytes = static_cast<double>(n * bytes_each)};
  }
  Rival rival() const {
    return bins <= most_on_chip || *order != 'r' ? Rival::copy : Rival::libraries;
  }
};

template <class T>
std::string verify(const DeviceVec<T>& found, const std::vector<std::int64_t>& expected) {
  return describe_wrong(count_wrong(
      found, [&](std::size_t bin, T total) { return total == static_cast<T>(expected[bin]); }));
}

void bench_histogram(Session& session, const Indices& given) {
  Queue& queue = session.queue();
  const auto indices = tabulate<std::int32_t>(given.n, session.device(), given);
  const auto expected = given.totals([](std::size_t) { return 1; });
  DeviceVec<std::int64_t> counts(given.bins, session.device());
  compare_job(session, given.record("bincount_i32", "i32", "bins", 4), given.rival(),
              {Job::histogram, given.n, given.bins, indices.data(), nullptr, counts.data()},
              {[&] { counts.fill(7); }, [&] { return verify(counts, expected); }}, [&] {
                counts.fill(queue, 0);
                bincount(queue, indices, counts);
              });
}

void bench_scatter_add(Session& session, const Indices& given, const DeviceVec<float>& values) {
  Queue& queue = session.queue();
  const auto indices = tabulate<std::int32_t>(given.n, session.device(), given);
  const auto expected = given.totals(step_at);
  DeviceVec<float> sums(given.bins, session.device());
  compare_job(session, given.record("scatter_add_f32", "f32", "bins", 8), given.rival(),
              {Job::scatter_add, given.n, given.bins, indices.data(), values.data(), sums.data()},
              {[&] { sums.fill(7); }, [&] { return verify(sums, expected); }}, [&] {
                sums.fill(queue, 0);
                scatter_add(queue, indices, values, sums);
              });
}

/// The table is cleared each time, and reserves nothing.
void bench_group_by(Session& session, const Indices& given, const DeviceVec<float>& values) {
  Queue& queue = session.queue();
  const auto keys = tabulate<std::int32_t>(given.n, session.device(), given);
  const auto groups = tabulate<std::int32_t>(given.bins, session.device(),
                                             [](std::size_t k) { return std::int32_t(k); });
  const auto expected = given.totals(step_at);
  HashMap<std::int32_t, float> table(session.device());
  if (std::ranges::count(session.settings.modes, "graph") > 0) table.reserve(given.bins);
  DeviceVec<float> sums(given.bins, session.device());
  const auto check = [&] {
    if (!table.empty()) table.find(queue, groups, 0, sums);
    return verify(sums, expected);
  };
  compare_job(session, given.record("insert_or_combine", "f32", "groups", 8), Rival::copy,
              {Job::group_by, given.n, given.bins, keys.data(), values.data(), sums.data()},
              {[&] { table.clear(), sums.fill(0); }, check}, [&] {
                table.clear(queue);
                table.insert_or_combine(queue, keys, values, Combine::sum);
              });
}

template <class F>
void each_case(std::size_t n, F f) {
  for (const std::size_t bins : {4, 256, 4096, 65'536, 1 << 20}) f(Indices{n, bins, "random"});
  f(Indices{n, most_on_chip, "sorted"});
  f(Indices{n, 1 << 20, "all in one"});
}

}  // namespace

void bench_scatter(Session& session) {
  each_size(session, "bincount_i32", "bincount", [&](std::size_t n) {
    each_case(n, [&](const Indices& given) { bench_histogram(session, given); });
  });
  each_size(session, "scatter_add_f32", "scatter_add", [&](std::size_t n) {
    const auto values = steps(n, session.device());
    each_case(n, [&](const Indices& given) { bench_scatter_add(session, given, values); });
  });
  each_size(session, "insert_or_combine", "", [&](std::size_t n) {
    const auto values = steps(n, session.device());
    for (const std::size_t groups : {4, 64, 1000, 1'000'000})
      bench_group_by(session, {n, groups, "random"}, values);
  });
  bench_rows(session, "scatter", false);
}

}  // namespace kiln::bench
