// What a user would write without a library.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "bench/peers/peers.hpp"

namespace kiln::bench::peers {
namespace {

const float* values_of(const JobProblem& p) { return static_cast<const float*>(p.values); }

template <class T, class Term>
void add_to_bins(const JobProblem p, Term term) {
  T* bins = static_cast<T*>(p.output);
  std::fill_n(bins, p.size, 0);
  for (std::size_t i = 0; i < p.n; ++i) bins[p.keys[i]] += term(i);
}

void group_by(const JobProblem p) {
  std::unordered_map<std::int32_t, float> groups;
  for (std::size_t i = 0; i < p.n; ++i) groups[p.keys[i]] += values_of(p)[i];
  for (const auto& [key, sum] : groups) static_cast<float*>(p.output)[key] = sum;
}

void segmented_sum(const JobProblem p) {
  for (std::size_t k = 0; k < p.size; ++k)
    static_cast<float*>(p.output)[k] =
        std::accumulate(values_of(p) + p.keys[k], values_of(p) + p.keys[k + 1], 0.0F);
}

void sum_by_key(const JobProblem p) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i < p.n; ++count) {
    const std::int32_t key = p.keys[i];
    float sum = 0;
    for (; i < p.n && p.keys[i] == key; ++i) sum += values_of(p)[i];
    static_cast<std::int32_t*>(p.other_output)[count] = key;
    static_cast<float*>(p.output)[count] = sum;
  }
  *p.count = count;
}

void scan_by_key(const JobProblem p) {
  float sum = 0;
  for (std::size_t i = 0; i < p.n; ++i) {
    if (i > 0 && p.keys[i] != p.keys[i - 1]) sum = 0;
    static_cast<float*>(p.output)[i] = sum += values_of(p)[i];
  }
}

void unique(const JobProblem p) {
  auto* distinct = static_cast<std::int32_t*>(p.other_output);
  *p.count = std::unique_copy(p.keys, p.keys + p.n, distinct) - distinct;
}

void softmax(const JobProblem p) {
  for (std::size_t start = 0; start < p.n; start += p.size) {
    const float* x = values_of(p) + start;
    float* y = static_cast<float*>(p.output) + start;
    const float largest = *std::max_element(x, x + p.size);
    float sum = 0;
    for (std::size_t j = 0; j < p.size; ++j) sum += y[j] = std::exp(x[j] - largest);
    for (std::size_t j = 0; j < p.size; ++j) y[j] /= sum;
  }
}

void search(const JobProblem p) {
  const auto* wanted = static_cast<const std::int32_t*>(p.values);
  for (std::size_t i = 0; i < p.n; ++i)
    static_cast<std::int64_t*>(p.output)[i] =
        std::lower_bound(p.keys, p.keys + p.size, wanted[i]) - p.keys;
}

void top_k(const JobProblem p) {
  using Scored = std::pair<float, std::int64_t>;
  std::vector<Scored> heap;
  for (std::size_t i = 0; i < p.n; ++i) {
    if (heap.size() == p.size) {
      if (values_of(p)[i] <= heap.front().first) continue;
      std::ranges::pop_heap(heap, std::greater());
      heap.pop_back();
    }
    heap.emplace_back(values_of(p)[i], i);
    std::ranges::push_heap(heap, std::greater());
  }
  std::ranges::sort_heap(heap, std::greater());
  std::ranges::transform(heap, static_cast<float*>(p.output), &Scored::first);
  std::ranges::transform(heap, static_cast<std::int64_t*>(p.other_output), &Scored::second);
}

}  // namespace

Peers plain_loop(const JobProblem& p) {
  const auto named = [&](const char* name, void (*run)(JobProblem)) {
    return Peers{{name, [=] { run(p); }}};
  };
  constexpr const char* loop = "plain loop";
  switch (p.job) {
    case Job::histogram:
      return named(
          loop, [](JobProblem q) { add_to_bins<std::int64_t>(q, [](std::size_t) { return 1; }); });
    case Job::scatter_add:
      return named(loop, [](JobProblem q) {
        add_to_bins<float>(q, [values = values_of(q)](std::size_t i) { return values[i]; });
      });
    case Job::group_by: return named("std::unordered_map", group_by);
    case Job::segmented_sum: return named(loop, segmented_sum);
    case Job::sum_by_key: return named(loop, sum_by_key);
    case Job::scan_by_key: return named(loop, scan_by_key);
    case Job::unique: return named("std::unique_copy", unique);
    case Job::softmax: return named(loop, softmax);
    case Job::search: return named("std::lower_bound", search);
    case Job::top_k: return named("a heap of k", top_k);
  }
  __builtin_unreachable();
}

}  // namespace kiln::bench::peers
