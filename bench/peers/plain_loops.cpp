// What a user would write without a library.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "bench/peers/peers.hpp"

namespace kiln::bench::peers {
namespace {

template <class T>
void histogram(const TypedJob<T> p) {
  std::fill_n(p.place(), p.size, 0);
  for (std::size_t i = 0; i < p.n; ++i) ++p.place()[p.key()[i]];
}

template <class T>
void scatter_add(const TypedJob<T> p) {
  std::fill_n(p.out(), p.size, 0);
  for (std::size_t i = 0; i < p.n; ++i) p.out()[p.key()[i]] += p.value()[i];
}

template <class T>
void segmented_sum(const TypedJob<T> p) {
  for (std::size_t k = 0; k < p.size; ++k)
    p.out()[k] = std::accumulate(p.value() + p.offset()[k], p.value() + p.offset()[k + 1], T{0});
}

template <class T>
void sum_by_key(const TypedJob<T> p) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i < p.n; ++count) {
    const auto key = p.key()[i];
    T sum = 0;
    for (; i < p.n && p.key()[i] == key; ++i) sum += p.value()[i];
    p.distinct()[count] = key;
    p.out()[count] = sum;
  }
  *p.count = count;
}

template <class T>
void scan_by_key(const TypedJob<T> p) {
  T sum = 0;
  for (std::size_t i = 0; i < p.n; ++i) {
    if (i > 0 && p.key()[i] != p.key()[i - 1]) sum = 0;
    p.out()[i] = sum += p.value()[i];
  }
}

template <class T>
void unique(const TypedJob<T> p) {
  *p.count = std::unique_copy(p.key(), p.key() + p.n, p.distinct()) - p.distinct();
}

template <class T>
void softmax(const TypedJob<T> p) {
  for (std::size_t start = 0; start < p.n; start += p.size) {
    const T* x = p.value() + start;
    T* y = p.out() + start;
    const T largest = *std::max_element(x, x + p.size);
    T sum = 0;
    for (std::size_t j = 0; j < p.size; ++j) sum += y[j] = std::exp(x[j] - largest);
    for (std::size_t j = 0; j < p.size; ++j) y[j] /= sum;
  }
}

template <class T>
void search(const TypedJob<T> p) {
  for (std::size_t i = 0; i < p.n; ++i)
    p.place()[i] = std::lower_bound(p.key(), p.key() + p.size, p.wanted()[i]) - p.key();
}

template <class T>
using Scored = std::pair<T, std::int64_t>;

template <class T>
void store_top(const TypedJob<T>& p, const std::vector<Scored<T>>& sorted) {
  for (std::size_t k = 0; k < p.size; ++k) std::tie(p.out()[k], p.index()[k]) = sorted[k];
}

template <class T>
void top_by_heap(const TypedJob<T> p) {
  std::vector<Scored<T>> heap;
  for (std::size_t i = 0; i < p.n; ++i) {
    if (heap.size() == p.size) {
      if (p.value()[i] <= heap.front().first) continue;
      std::ranges::pop_heap(heap, std::greater());
      heap.pop_back();
    }
    heap.emplace_back(p.value()[i], i);
    std::ranges::push_heap(heap, std::greater());
  }
  std::ranges::sort_heap(heap, std::greater());
  store_top(p, heap);
}

template <class T>
void top_by_partition(const TypedJob<T> p) {
  static std::vector<Scored<T>> all;
  all.resize(p.n);
  for (std::size_t i = 0; i < p.n; ++i) all[i] = {p.value()[i], i};
  const auto is_better = [](const Scored<T>& a, const Scored<T>& b) { return a.first > b.first; };
  std::nth_element(all.begin(), all.begin() + p.size - 1, all.end(), is_better);
  std::sort(all.begin(), all.begin() + p.size, is_better);
  store_top(p, all);
}

template <class T>
Peers loops_of(const TypedJob<T>& p) {
  const auto named = [&](const char* name, void (*run)(TypedJob<T>)) {
    return Peer{name, [=] { run(p); }};
  };
  constexpr const char* loop = "plain loop";
  switch (p.job) {
    case Job::histogram: return {named(loop, histogram)};
    case Job::scatter_add: return {named(loop, scatter_add)};
    case Job::group_by:
      return {group_by<std::unordered_map<KeyFor<T>, T>>("std::unordered_map", p)};
    case Job::segmented_sum: return {named(loop, segmented_sum)};
    case Job::sum_by_key: return {named(loop, sum_by_key)};
    case Job::scan_by_key: return {named(loop, scan_by_key)};
    case Job::unique: return {named("std::unique_copy", unique)};
    case Job::softmax: return {named(loop, softmax)};
    case Job::search: return {named("std::lower_bound", search)};
    case Job::top_k:
      return {named("a heap of k", top_by_heap), named("std::nth_element", top_by_partition)};
  }
  __builtin_unreachable();
}

}  // namespace

Peers plain_loop(const JobProblem& problem) {
  return with_types(problem, [](const auto& p) { return loops_of(p); });
}

}  // namespace kiln::bench::peers
