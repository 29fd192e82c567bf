// Histograms, scatters and group-bys.

#include "bench/jobs.hpp"
#include "bench/sweep.hpp"
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

using peers::Job;
using peers::KeyFor;

struct Indices {
  Data data;
  std::size_t bins;

  std::size_t size() const { return data.size(); }
  std::int32_t operator()(std::size_t i) const { return std::int32_t(data.below(i, bins)); }
  std::string name(const char* what) const {
    return formatted("{}, {} {}", data.name(), bins, what);
  }

  /// The sum of term(i) in each bin. A thread holds recent bins back, so that threads seldom meet.
  template <class Term>
  std::vector<std::int64_t> totals(Term term) const {
    std::vector<std::int64_t> all(bins);
    using Held = std::pair<std::int32_t, std::int64_t>;
    const auto let_go = [&](Held& held) {
      if (held.second != 0)
        __atomic_fetch_add(&all[held.first], std::exchange(held.second, 0), __ATOMIC_RELAXED);
    };
#pragma omp parallel
    {
      std::vector<Held> recent(1 << 16);
#pragma omp for nowait
      for (std::size_t i = 0; i < size(); ++i) {
        const std::int32_t bin = (*this)(i);
        Held& held = recent[std::uint16_t(bin)];
        if (held.first != bin) let_go(held);
        held = {bin, held.second + term(i)};
      }
      for (Held& held : recent) let_go(held);
    }
    return all;
  }
};

template <class T>
std::string verify(const DeviceVec<T>& found, const std::vector<std::int64_t>& expected) {
  return describe_wrong(count_wrong(
      found, [&](std::size_t bin, T total) { return total == static_cast<T>(expected[bin]); }));
}

void bench_histogram(Session& session, const Indices& given) {
  if (!session.settings.wants("bincount", "i32")) return;
  Queue& queue = session.queue();
  const std::size_t n = given.size();
  const auto indices = tabulate<std::int32_t>(n, session.device(), given);
  const auto expected = given.totals([](std::size_t) { return 1; });
  DeviceVec<std::int64_t> counts(given.bins, session.device());
  compare_job(session,
              job_record<std::int32_t>("scatter", "bincount", given.name("bins"), n, 4 * n),
              {Job::histogram, Type::f32, n, given.bins, indices.data(), nullptr, counts.data()},
              {[&] { counts.fill(7); }, [&] { return verify(counts, expected); }}, [&] {
                counts.fill(queue, 0);
                bincount(queue, indices, counts);
              });
}

template <class T>
void bench_scatter_add(Session& session, const Indices& given) {
  if (!session.settings.wants("scatter_add", type_name<T>())) return;
  Queue& queue = session.queue();
  const std::size_t n = given.size();
  const auto indices = tabulate<KeyFor<T>>(n, session.device(), given);
  const auto values = steps<T>(n, session.device());
  const auto expected = given.totals(step_at);
  DeviceVec<T> sums(given.bins, session.device());
  compare_job(
      session, job_record<T>("scatter", "scatter_add", given.name("bins"), n, 2 * sizeof(T) * n),
      {Job::scatter_add, type_of<T>, n, given.bins, indices.data(), values.data(), sums.data()},
      {[&] { sums.fill(7); }, [&] { return verify(sums, expected); }}, [&] {
        sums.fill(queue, 0);
        scatter_add(queue, indices, values, sums);
      });
}

/// Each table has room for all the groups at this load, and is cleared each time.
template <class T>
void bench_group_by(Session& session, const Indices& given, double load) {
  using Key = KeyFor<T>;
  if (!session.settings.wants("insert_or_combine", type_name<T>())) return;
  Queue& queue = session.queue();
  const Device device = session.device();
  const std::size_t n = given.size();
  const auto keys =
      tabulate<Key>(n, device, [&](std::size_t i) { return shuffled<Key>(given(i)); });
  const auto groups = tabulate<Key>(given.bins, device, shuffled<Key>);
  const auto values = steps<T>(n, device);
  const auto expected = given.totals(step_at);
  HashMap<Key, T> table({.min_load = load, .max_load = load}, device);
  table.reserve(given.bins);
  DeviceVec<T> sums(given.bins, device);
  const auto check = [&] {
    if (!table.empty()) table.find(queue, groups, 0, sums);
    return verify(sums, expected);
  };
  const std::string input = formatted("{}, load {:.2f}", given.name("groups"), load);
  compare_job(session, job_record<T>("scatter", "insert_or_combine", input, n, 2 * sizeof(T) * n),
              {.job = Job::group_by,
               .type = type_of<T>,
               .n = n,
               .size = given.bins,
               .keys = keys.data(),
               .values = values.data(),
               .output = sums.data(),
               .groups = {groups.data(), shuffled<Key>(given.bins), load}},
              {[&] { table.clear(), sums.fill(0.5); }, check}, [&] {
                table.clear(queue);
                table.insert_or_combine(queue, keys, values, Combine::sum);
              });
}

template <class F>
void each_listed_case(std::size_t n, F f) {
  for (const std::size_t bins : {4, 256, 4096, 65'536, 1 << 20}) f(Indices{Data(n), bins});
  f(Indices{Data(n, Distribution::sorted), 4096});
  f(Indices{Data(n, Distribution::nearly_constant), 1 << 20});
}

}  // namespace

void draw_scatter(Session& session, Draw& draw) {
  constexpr std::size_t most_bins = 1 << 24;
  const Data data = draw.data();
  if (draw.chance(1.0 / 3)) {
    const Indices given{data, draw.count(1, std::min(data.size(), most_bins))};
    const double load = draw.between(0.3, 0.85);
    return draw.either(bench_group_by<float>, bench_group_by<double>)(session, given, load);
  }
  const Indices given{data, draw.count(2, std::min(32 * data.size(), most_bins))};
  draw.one_of<decltype(&bench_histogram)>(
      {bench_histogram, bench_histogram, bench_scatter_add<float>, bench_scatter_add<double>})(
      session, given);
}

void bench_scatter(Session& session) {
  each_size(session, "scatter", [&](std::size_t n) {
    each_listed_case(n, [&](const Indices& given) { bench_histogram(session, given); });
    each_listed_case(n, [&](const Indices& given) { bench_scatter_add<float>(session, given); });
    for (const std::size_t groups : {4, 64, 1000, 1'000'000})
      bench_group_by<float>(session, {Data(n), groups}, 0.5);
  });
  bench_rows(session, "scatter", false);
}

}  // namespace kiln::bench
