// What a user of the standard library would write for the jobs of order.hpp.
#include <numeric>
#include <unordered_map>

#include "bench/peers/order.hpp"

namespace kiln::bench::peers {
namespace {

template <class K>
void sort_segments(const SegmentedSortProblem& p, std::vector<std::pair<K, std::int64_t>>& pairs) {
  K* keys = static_cast<K*>(p.keys);
  for (std::size_t s = 0; s < p.segments; ++s) {
    const std::int32_t begin = p.offsets[s];
    const std::int32_t end = p.offsets[s + 1];
    if (p.values == nullptr) {
      std::sort(keys + begin, keys + end);
      continue;
    }
    pairs.clear();
    for (std::int32_t i = begin; i < end; ++i) pairs.emplace_back(keys[i], p.values[i]);
    std::ranges::stable_sort(pairs, {}, &std::pair<K, std::int64_t>::first);
    for (std::int32_t i = begin; i < end; ++i) std::tie(keys[i], p.values[i]) = pairs[i - begin];
  }
}

template <class K>
void merge_with_values(const TwoListProblem& p) {
  const K* a = static_cast<const K*>(p.a);
  const K* b = static_cast<const K*>(p.b);
  for (std::size_t i = 0, j = 0; i + j < p.a_size + p.b_size;) {
    const bool from_b = i == p.a_size || (j < p.b_size && b[j] < a[i]);
    static_cast<K*>(p.out)[i + j] = from_b ? b[j] : a[i];
    p.out_values[i + j] = from_b ? p.b_values[j] : p.a_values[i];
    ++(from_b ? j : i);
  }
}

/// The map has each key's first right index, and `next` chains the others.
template <class K>
void hash_join(const JoinProblem& p) {
  std::unordered_map<K, std::int64_t> firsts(p.right_size);
  std::vector<std::int64_t> next(p.right_size);
  for (auto r = std::int64_t(p.right_size); r-- > 0;)
    next[r] =
        std::exchange(firsts.try_emplace(static_cast<const K*>(p.right)[r], -1).first->second, r);
  std::int64_t count = 0;
  for (std::size_t l = 0; l < p.left_size; ++l) {
    const auto found = firsts.find(static_cast<const K*>(p.left)[l]);
    for (std::int64_t r = found != firsts.end() ? found->second : -1; r >= 0; r = next[r]) {
      p.left_indices[count] = std::int64_t(l);
      p.right_indices[count++] = r;
    }
  }
  *p.count = count;
}

}  // namespace

Peers on_cpu(const SegmentedSortProblem& p) {
  return with_key_type(p.key, [&]<class K>(K) {
    const auto pairs = std::make_shared<std::vector<std::pair<K, std::int64_t>>>();
    return Peers{{p.values != nullptr ? "std::stable_sort" : "std::sort",
                  [=] { sort_segments<K>(p, *pairs); }}};
  });
}

Peers on_cpu(const TwoListProblem& p) {
  return with_key_type(p.key, [&]<class K>(K) {
    if (p.out_values != nullptr) return Peers{{"a plain loop", [=] { merge_with_values<K>(p); }}};
    return Peers{{p.operation ? "the standard library's set operation" : "std::merge", [=] {
                    K* out = static_cast<K*>(p.out);
                    K* end = merged<K>(p.operation, {static_cast<const K*>(p.a), p.a_size},
                                       {static_cast<const K*>(p.b), p.b_size}, out);
                    if (p.operation) *p.count = end - out;
                  }}};
  });
}

Peers on_cpu(const PartitionProblem& p) {
  return with_word_type(p.type, [&]<class T>(T) {
    return Peers{{"std::partition_copy", [=] {
                    const T* values = static_cast<const T*>(p.values);
                    T* selected = static_cast<T*>(p.selected);
                    const auto ends = std::partition_copy(
                        values, values + p.n, selected, static_cast<T*>(p.rejected),
                        [&](const T& value) { return p.flags[&value - values]; });
                    *p.count = ends.first - selected;
                  }}};
  });
}

Peers on_cpu(const JoinProblem& p) {
  return with_word_type(
      p.key, [&]<class K>(K) { return Peers{{"std::unordered_map", [=] { hash_join<K>(p); }}}; });
}

}  // namespace kiln::bench::peers
