// A thread's share of two sorted lists, as ranks in L1. No loop here branches on a comparison,
// since the branch would fail on every other key of lists that interleave at random.
#pragma once

#include "families/merge/cpu/runs.hpp"
#include "families/merge/job.hpp"
#include "families/sort/cpu/network.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class R>
class TwoListTile {
  using V = Vector<R>;
  static constexpr int lanes = sizeof(V) / sizeof(R);
  static constexpr int streams = tuning::cpu_merge_streams;
  /// The highest rank follows each list so many times, for the vectors that reach past its end.
  static constexpr int margin = lanes + 1;

 public:
  /// A balanced cut may add one key.
  static constexpr int most = tuning::cpu_two_list_tile + 1;

  TwoListTile(const TwoListJob& job, Cut<i64> from, Cut<int> sizes)
      : job_(job), from_(from), sizes_(sizes), b_(sizes.a + margin) {
    load(job.a, from.a, sizes.a, ranks_);
    load(job.b, from.b, sizes.b, ranks_ + b_);
  }

  /// Plans what to prefetch. The next tile will take about as many keys of each list as this one.
  /// `first` is -1 if the place of the output is not yet known.
  void expect_output(i64 first) {
    if (job_.sizes.a + job_.sizes.b < tuning::cpu_least_prefetched) return;
    ahead_.add(job_.a.keys, from_.a + sizes_.a, sizes_.a, job_.order.bytes);
    ahead_.add(job_.b.keys, from_.b + sizes_.b, sizes_.b, job_.order.bytes);
    const int count = first < 0 ? 0 : sizes_.a + sizes_.b;
    ahead_.add(job_.to.keys, first, count, job_.order.bytes);
    ahead_.add(job_.to.values, first, count, job_.value_bytes);
    ahead_.add(job_.a.values, from_.a, sizes_.a, job_.value_bytes);
    ahead_.add(job_.b.values, from_.b, sizes_.b, job_.value_bytes);
  }

  void merge(i64 first) {
    expect_output(first);
    const int count = sizes_.a + sizes_.b;
    if (sizes_.a == 0) return copy(job_.b, from_.b, count, first);
    if (sizes_.b == 0) return copy(job_.a, from_.a, count, first);
    if (!lists_places()) return merge_ranks(first);
    write(take<true, true, Pairs::both>(), first);
  }

  /// Lists the keys that a set operation keeps, and counts them.
  int choose() {
    const SetRule rule = job_.rule;
    if (rule.pairs)
      return rule.only_in_a ? take<true, true, Pairs::one>() : take<false, false, Pairs::one>();
    return rule.only_in_b ? take<true, true, Pairs::none>() : take<true, false, Pairs::none>();
  }

  /// Writes the first so many records that are listed, from output `first` on.
  void write(int count, i64 first) const {
    if (!lists_places())
      return each_part(count, first,
                       [&](const R* ranks, int length, i64 at) { write_keys(ranks, length, at); });
    with_ranking<R>(job_.order, [&]<class Word>(Word, const Ranking<R>&) {
      gather<Word>(&Records::keys, count, first);
    });
    with_value_word(job_.value_bytes,
                    [&]<class Word>(Word) { gather<Word>(&Records::values, count, first); });
  }

  bool is_sorted() const { return !falls_; }

 private:
  void load(const Records& list, i64 first, int count, R* __restrict ranks) {
    with_ranking<R>(job_.order, [&]<class Word>(Word, const Ranking<R> ranking) KILN_INLINE {
      const Word* keys = static_cast<const Word*>(list.keys) + first;
      R lossy = 0;
      for (int k = 0; k < count; ++k) {
        ranks[k] = ranking.rank(keys[k]);
        lossy |= R(ranking.loses(keys[k]));
      }
      has_lossy_keys_ |= lossy != 0;
    });
    for (int k = 0; k < margin; ++k) ranks[count + k] = ~R(0);
    V falls{};
    for (int k = 0; k < count; k += lanes)
      falls |= V(load_vector<V>(ranks + k + 1) < load_vector<V>(ranks + k));
    falls_ |= lanes_below(V{}, falls) != 0;
  }

  /// As places in `ranks_`.
  Cut<int> cut(int diagonal) const {
    const Cut<int> found = merge_path<int, const R*>(ranks_, ranks_ + b_, sizes_, diagonal);
    return {found.a, b_ + found.b};
  }

  /// The lesser of a vector of one list and the reversed vector of the other holds the next keys of
  /// the merge, as a bitonic sequence.
  void merge_ranks(i64 first) {
    const int count = sizes_.a + sizes_.b;
    const int share = int(divide_up(count, streams * lanes)) * lanes;
    R merged[most + streams * lanes];
    Cut<int> at[streams];
    for (int s = 0; s < streams; ++s) at[s] = cut(lesser(s * share, count));
    for (int k = 0; k < share; k += lanes) {
      ahead_.ask();
      KILN_UNROLL
      for (int s = 0; s < streams; ++s) {
        const V a = load_vector<V>(ranks_ + at[s].a);
        const V b = reversed(load_vector<V>(ranks_ + at[s].b));
        const int from_a = lanes - __builtin_popcount(lanes_below(b, a));
        store_vector(merged + s * share + k, Network<R, 1>::sorted_bitonic(a < b ? a : b));
        at[s] = {lesser(at[s].a + from_a, sizes_.a), at[s].b + lanes - from_a};
      }
    }
    write_keys(merged, count, first);
  }

  void write_keys(const R* ranks, int count, i64 first) const {
    with_ranking<R>(job_.order, [&]<class Word>(Word, const Ranking<R> ranking) KILN_INLINE {
      Word* __restrict out = static_cast<Word*>(job_.to.keys) + first;
      for (int k = 0; k < count; ++k) out[k] = Word(ranking.key(ranks[k]));
    });
  }

  static KILN_FN V reversed(V vector) {
    return [&]<int... L>(Indices<L...>) KILN_INLINE {
      return __builtin_shufflevector(vector, vector, (lanes - 1 - L)...);
    }(typename CountUp<lanes>::type{});
  }

  /// Whether `listed_` holds places in `ranks_`. Otherwise the ranks themselves say all.
  bool lists_places() const { return has_lossy_keys_ || job_.value_bytes > 0; }

  /// Lists the keys of some kinds of runs, and counts them.
  template <bool OnlyInA, bool OnlyInB, Pairs OfPairs>
  int take() {
    const auto list = [&]<bool Places>() {
      return RunLister<R, OnlyInA, OnlyInB, OfPairs, Places>::list(ranks_, b_, sizes_, listed_,
                                                                   parts_, ahead_);
    };
    if constexpr (OfPairs != Pairs::both) {
      if (!lists_places()) return list.template operator()<false>();
    }
    return list.template operator()<true>();
  }

  /// Calls f(listed, length, first output) for the first `count` that are listed.
  template <class F>
  KILN_FN void each_part(int count, i64 first, F f) const {
    for (const Listed& part : parts_) {
      const int length = lesser(part.count, count);
      if (length > 0) f(listed_ + part.start, length, first);
      first += length;
      count -= length;
    }
  }

  /// With both lists side by side as their ranks are, no element needs a choice between them.
  template <class Word>
  void gather(void* Records::* array, int count, i64 first) const {
    Word held[most + margin];
    const auto hold = [&](const Records& list, i64 from, int size, int place) {
      if (size > 0)
        __builtin_memcpy(held + place, static_cast<const Word*>(list.*array) + from,
                         size * sizeof(Word));
    };
    hold(job_.a, from_.a, sizes_.a, 0);
    hold(job_.b, from_.b, sizes_.b, b_);
    each_part(count, first, [&](const R* places, int length, i64 at) {
      Word* out = static_cast<Word*>(job_.to.*array) + at;
      for (int k = 0; k < length; ++k) {
        KILN_STAY_SCALAR;
        out[k] = held[places[k]];
      }
    });
  }

  void copy(const Records& list, i64 from, int count, i64 first) const {
    const auto move = [&](void* Records::* array, i64 bytes) {
      if (count * bytes > 0)
        __builtin_memcpy(advanced(job_.to.*array, first * bytes),
                         advanced(list.*array, from * bytes), count * bytes);
    };
    move(&Records::keys, job_.order.bytes);
    move(&Records::values, job_.value_bytes);
  }

  alignas(line_bytes) R ranks_[most + 2 * margin];
  R listed_[most + (streams + 2) * lanes];
  Listed parts_[streams + 1];
  LinesAhead ahead_;
  const TwoListJob& job_;
  Cut<i64> from_;
  Cut<int> sizes_;
  int b_;  ///< Where the second list starts in `ranks_`.
  bool has_lossy_keys_ = false;
  bool falls_ = false;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
