// Searches in sorted vectors of several sizes, and the top k.
#include <fmt/format.h>

#include "bench/jobs.hpp"

namespace kiln::bench {
namespace {

using peers::Job;

/// Rising, with gaps of 1 to 15.
std::int32_t sorted_key(std::size_t k) {
  return static_cast<std::int32_t>(8 * k) + random_below(~k, 8);
}

void bench_one_search(Session& session, std::size_t n, std::size_t size) {
  const auto wanted_at = [=](std::size_t i) { return random_below(i, 8 * size + 1); };
  const auto sorted = tabulate<std::int32_t>(size, session.device(), sorted_key);
  const auto wanted = tabulate<std::int32_t>(n, session.device(), wanted_at);
  DeviceVec<std::int64_t> places(n, session.device());
  const auto verify = [&] {
    return describe_wrong(count_wrong(places, [&](std::size_t i, std::size_t place) {
      return place <= size && (place == 0 || sorted_key(place - 1) < wanted_at(i)) &&
             (place == size || sorted_key(place) >= wanted_at(i));
    }));
  };
  compare_job(session,
              {.family = "search",
               .kernel = "searchsorted_i32",
               .type = "i32",
               .input = fmt::format("synthetic, in {}", size),
               .n = n,
               .bytes = 12.0 * static_cast<double>(n)},
              Rival::libraries, {Job::search, n, size, sorted.data(), wanted.data(), places.data()},
              {[&] { places.fill(-1); }, verify},
              [&] { searchsorted(session.queue(), sorted, wanted, places); });
}

float score_at(std::size_t i) { return static_cast<float>(random_below(i, 1 << 24)) * 0x1p-24F; }

/// A peer may give the values in any order, and any of several equal ones.
void bench_one_top(Session& session, const DeviceVec<float>& scores, std::size_t k) {
  const std::size_t n = scores.size();
  if (k > n) return;
  DeviceVec<float> values(k, session.device());
  DeviceVec<std::int64_t> indices(k, session.device());
  const auto verify = [&]() -> std::string {
    const std::vector<float> top = values.to_host();
    std::vector<std::int64_t> at = indices.to_host();
    if (!std::ranges::equal(top, at, {}, {}, score_at)) return "an index is not its value's";
    std::ranges::sort(at);
    if (std::ranges::adjacent_find(at) != at.end()) return "an index stands twice";
    const float least = *std::ranges::min_element(top);
    auto missing = -std::ranges::count_if(top, [&](float value) { return value > least; });
#pragma omp parallel for reduction(+ : missing)
    for (std::size_t i = 0; i < n; ++i) missing += score_at(i) > least ? 1 : 0;
    return describe_wrong(missing);
  };
  compare_job(
      session,
      {.family = "top_k",
       .kernel = "top_k_f32",
       .type = "f32",
       .input = fmt::format("synthetic, top {}", k),
       .n = n,
       .bytes = 4.0 * static_cast<double>(n)},
      Rival::libraries, {Job::top_k, n, k, nullptr, scores.data(), values.data(), indices.data()},
      {[&] { values.fill(-1); }, verify}, [&] { top_k(session.queue(), scores, values, indices); });
}

}  // namespace

void bench_search(Session& session) {
  each_size(session, "searchsorted_i32", "searchsorted", [&](std::size_t n) {
    for (const std::size_t size : {1000, 1 << 20, 1 << 26}) {
      if (size <= 4 * n || size == 1000) bench_one_search(session, n, size);
    }
  });
  bench_rows(session, "search", false);
}

void bench_top_k(Session& session) {
  each_size(session, "top_k_f32", "top_k", [&](std::size_t n) {
    const auto scores = tabulate<float>(n, session.device(), score_at);
    for (const std::size_t k : {10, 1000}) bench_one_top(session, scores, k);
  });
}

}  // namespace kiln::bench
