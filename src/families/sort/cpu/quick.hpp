// Quicksort in vectors, in place, after Bramas (2017) and vqsort (Blacher, Giesen, Sanders and
// Wassenberg 2022). It is not stable, so it takes only keys without values, and only where equal
// keys have equal bits.
//
// Each range knows the least and greatest rank that it can hold. That ends the work on equal keys,
// and lets a range with too many poor pivots halve its ranks instead, which bounds the time.
#pragma once

#include "families/sort/cpu/network.hpp"
#include "families/sort/cpu/partition.hpp"
#include "families/sort/key.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Key>
class QuickSort {
  using S = Choose<sizeof(Key) == 8, i64, i32>;
  using V = Vector<S>;
  static constexpr int lanes = sizeof(V) / sizeof(S);
  static constexpr int leaf = tuning::cpu_network_vectors * lanes;
  static_assert(2 * tuning::cpu_partition_vectors <= tuning::cpu_network_vectors);

  struct Range {
    S* keys;
    i64 n;
    S least;
    S greatest;
    int pivots_left;

    bool is_sorted() const { return n < 2 || least == greatest; }
  };

 public:
  explicit QuickSort(const SortJob& job)
      : job_(job), mask_(S(job.flip) ^ (is_float<Key> ? 0 : op::lowest<S>())) {}

  /// A NaN or a negative zero would have to keep its place among its equals.
  bool suits() const {
    const auto* keys = static_cast<const Bits<Key>*>(job_.keys[0]);
    for (i64 first = 0; is_float<Key> && first < job_.n; first += tuning::cpu_block) {
      prefetch_elements<tuning::cpu_block>(keys + first);
      Bits<Key> found = 0;
      for (i64 k = first; k < lesser(job_.n, first + tuning::cpu_block); ++k)
        found |= u32(op::isnan(bit_cast<Key>(keys[k]))) | u32(S(keys[k]) == op::lowest<S>());
      if (found) return false;
    }
    return true;
  }

  /// The threads split the ranges a level at a time, and then take them in turn.
  void run() const {
    constexpr int ranges_per_thread = 4;
    Range ranges[2 * ranges_per_thread * tuning::cpu_most_quicksort_threads];
    ranges[0] = {static_cast<S*>(job_.keys[0]), job_.n, op::lowest<S>(), op::highest<S>(),
                 2 * (64 - __builtin_clzl(job_.n))};
    int count = 1;
    const auto each_range = [&](auto f) {
      int next = 0;
      parallel_for(job_.threads, job_.threads, [&](i64) {
        for (int k; (k = __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED)) < count;) f(k);
      });
    };
    for (; job_.threads > 1 && count < ranges_per_thread * job_.threads; count *= 2)
      each_range([&](int k) {
        ranges[count + k] = is_splittable(ranges[k]) ? split_off(ranges[k]) : Range{};
      });
    each_range([&](int k) { sort(ranges[k]); });
  }

 private:
  /// Numbers that order as the keys do, and back. Each takes one key or a vector.
  template <class T>
  KILN_FN T rank(T bits) const {
    return mirrored(bits) ^ mask_;
  }
  template <class T>
  KILN_FN T key(T rank) const {
    return mirrored(rank ^ mask_);
  }
  template <class T>
  static KILN_FN T mirrored(T bits) {
    if constexpr (is_float<Key>) return bits ^ (bits >> (8 * sizeof(S) - 1) & op::highest<S>());
    else return bits;
  }

  static bool is_splittable(const Range& range) { return range.n > leaf && !range.is_sorted(); }

  void sort(Range range) const {
    while (is_splittable(range)) sort(split_off(range));
    if (!range.is_sorted()) sort_leaf<tuning::cpu_network_vectors>(range.keys, int(range.n));
  }

  template <int Rows>
  KILN_FN void sort_leaf(S* keys, int n) const {
    if constexpr (Rows > 1) {
      if (n <= Rows / 2 * lanes) return sort_leaf<Rows / 2>(keys, n);
    }
    V vectors[Rows];
    const int whole = n / lanes;
    const u64 rest = n % lanes * sizeof(S);
    KILN_UNROLL
    for (int r = 0; r < Rows; ++r)
      vectors[r] = r < whole ? rank(load_vector<V>(keys + r * lanes)) : V{} + op::highest<S>();
    V last = key(V{} + op::highest<S>());
    __builtin_memcpy(&last, keys + whole * lanes, rest);
    if (rest > 0) vectors[whole] = rank(last);
    Network<S, Rows>::sort(vectors);
    KILN_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (r < whole) store_vector(keys + r * lanes, key(vectors[r]));
    }
    if (rest > 0) last = key(vectors[whole]);
    __builtin_memcpy(keys + whole * lanes, &last, rest);
  }

  /// Leaves the lower part in `range`, and gives the upper.
  Range split_off(Range& range) const {
    const S middle = S(range.least + (Bits<Key>(range.greatest) - Bits<Key>(range.least)) / 2);
    const S pivot = range.pivots_left <= 0
                        ? middle
                        : lesser(range.n > 16 * leaf ? median<4>(range) : median<1>(range),
                                 S(range.greatest - 1));
    // This gives the rank of each key that has the pivot's sign, and the right sign to the others.
    const S to_rank = key(pivot) ^ pivot;
    const i64 below = partition(range.keys, range.n, to_rank, pivot);
    const Range upper{range.keys + below, range.n - below, S(pivot + 1), range.greatest,
                      range.pivots_left - 1};
    range = {range.keys, below, range.least, pivot, range.pivots_left - 1};
    return upper;
  }

  template <int Rows>
  KILN_FN S median(const Range& range) const {
    const i64 stride = (range.n / (Rows * lanes) - 1) | 1;
    V samples[Rows];
    for (int r = 0; r < Rows; ++r) {
      const S* first = range.keys + stride / 2 + r * lanes * stride;
      samples[r] = rank([&]<int... L>(Indices<L...>) KILN_INLINE {
        return V{first[L * stride]...};
      }(typename CountUp<lanes>::type{}));
    }
    Network<S, Rows>::sort(samples);
    constexpr int at = (Rows * lanes - 1) / 2;
    return samples[at / lanes][at % lanes];
  }

  const SortJob& job_;
  S mask_;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
