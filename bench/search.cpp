// Searches in sorted vectors.

#include "bench/jobs.hpp"
#include "bench/sweep.hpp"
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

/// Rising, with gaps of 1 to 15.
std::int64_t sorted_key(std::size_t k) { return std::int64_t(8 * k) + random_below(~k, 8); }

template <class T>
void bench_one_search(Session& session, const Data& data, std::size_t size) {
  using Key = peers::KeyFor<T>;
  if (!session.settings.wants("searchsorted", type_name<Key>())) return;
  const std::size_t n = data.size();
  const auto wanted_at = [&](std::size_t i) { return Key(data.below(i, 8 * size)); };
  const auto sorted = tabulate<Key>(size, session.device(), sorted_key);
  const auto wanted = tabulate<Key>(n, session.device(), wanted_at);
  DeviceVec<std::int64_t> places(n, session.device());
  const auto verify = [&] {
    return describe_wrong(count_wrong(places, [&](std::size_t i, std::size_t place) {
      return place <= size && (place == 0 || sorted_key(place - 1) < wanted_at(i)) &&
             (place == size || sorted_key(place) >= wanted_at(i));
    }));
  };
  compare_job(
      session,
      job_record<Key>("search", "searchsorted", formatted("{}, in {}", data.name(), size), n,
                      (8 + sizeof(Key)) * n),
      {peers::Job::search, type_of<T>, n, size, sorted.data(), wanted.data(), places.data()},
      {[&] { places.fill(-1); }, verify},
      [&] { searchsorted(session.queue(), sorted, wanted, places); });
}

}  // namespace

void draw_search(Session& session, Draw& draw) {
  const Data data = draw.data();
  const std::size_t size = std::min(draw.size(), std::size_t{1} << 28);
  draw.either(bench_one_search<float>, bench_one_search<double>)(session, data, size);
}

void bench_search(Session& session) {
  each_size(session, "search", [&](std::size_t n) {
    for (const std::size_t size : {1000, 1 << 20, 1 << 26}) {
      if (size <= 4 * n || size == 1000) bench_one_search<float>(session, Data(n), size);
    }
  });
  bench_rows(session, "search", false);
}

}  // namespace kiln::bench
