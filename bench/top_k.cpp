// The k largest of a vector, in order.

#include "bench/jobs.hpp"
#include "bench/sweep.hpp"
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

/// A peer may give any of several equal values.
template <class T>
std::string verify(const Data& data, const std::vector<T>& top, std::vector<std::int64_t> at) {
  const auto score_at = [&](std::size_t i) { return data.share<T>(i); };
  if (!std::ranges::is_sorted(top, std::greater())) return "the values are out of order";
  if (!std::ranges::equal(top, at, {}, {}, score_at)) return "an index is not its value's";
  std::ranges::sort(at);
  if (std::ranges::adjacent_find(at) != at.end()) return "an index stands twice";
  const T least = top.back();
  auto missing = -std::ranges::count_if(top, [&](T value) { return value > least; });
#pragma omp parallel for reduction(+ : missing)
  for (std::size_t i = 0; i < data.size(); ++i) missing += score_at(i) > least ? 1 : 0;
  return describe_wrong(missing);
}

template <class T>
void bench_one_top(Session& session, const Data& data, std::size_t k) {
  const std::size_t n = data.size();
  if (k > n || !session.settings.wants("top_k", type_name<T>())) return;
  const auto scores =
      tabulate<T>(n, session.device(), [&](std::size_t i) { return data.share<T>(i); });
  DeviceVec<T> values(k, session.device());
  DeviceVec<std::int64_t> indices(k, session.device());
  compare_job(
      session,
      job_record<T>("top_k", "top_k", formatted("{}, top {}", data.name(), k), n, sizeof(T) * n),
      {peers::Job::top_k, type_of<T>, n, k, nullptr, scores.data(), values.data(), indices.data()},
      {[&] { values.fill(-1); }, [&] { return verify(data, values.to_host(), indices.to_host()); }},
      [&] { top_k(session.queue(), scores, values, indices); });
}

}  // namespace

void draw_top_k(Session& session, Draw& draw) {
  const Data data = draw.data();
  const std::size_t k = draw.count(1, std::min<std::size_t>(data.size(), 1 << 20));
  draw.either(bench_one_top<float>, bench_one_top<double>)(session, data, k);
}

void bench_top_k(Session& session) {
  each_size(session, "top_k", [&](std::size_t n) {
    for (const std::size_t k : {10, 1000}) bench_one_top<float>(session, Data(n), k);
  });
}

}  // namespace kiln::bench
