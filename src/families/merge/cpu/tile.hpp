// A thread's share of two sorted lists, as ranks in L1. No loop here branches on a comparison,
// since the branch would fail on every other key of lists that interleave at random.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "families/merge/job.hpp"
#include "families/sort/cpu/network.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The lanes in which the first vector is at most the second.
template <class V>
KILN_FN int count_at_most(V first, V second) {
#if defined(__AVX512F__)
  return __builtin_popcount(sizeof first[0] == 4
                                ? _mm512_cmple_epu32_mask(__m512i(first), __m512i(second))
                                : _mm512_cmple_epu64_mask(__m512i(first), __m512i(second)));
#elif defined(__AVX2__)
  return __builtin_popcount(_mm256_movemask_epi8(__m256i(first <= second))) / int(sizeof first[0]);
#else
  int count = 0;
  for (u64 lane = 0; lane < sizeof first / sizeof first[0]; ++lane)
    count += first[lane] <= second[lane];
  return count;
#endif
}

template <class R>
class TwoListTile {
  using V = Vector<R>;
  static constexpr int lanes = sizeof(V) / sizeof(R);
  static constexpr int streams = tuning::cpu_merge_streams;
  /// The highest rank follows each list so many times, for the streams that run past its end.
  static constexpr int margin = (streams + 1) * lanes + 2 * streams;

 public:
  /// A balanced cut may add one key.
  static constexpr int most = tuning::cpu_two_list_tile + 1;

  TwoListTile(const TwoListJob& job, Cut<i64> from, Cut<int> sizes)
      : job_(job), from_(from), sizes_(sizes), b_(sizes.a + margin) {
    load(job.a, from.a, sizes.a, ranks_);
    load(job.b, from.b, sizes.b, ranks_ + b_);
  }

  void merge(i64 first) {
    const int count = sizes_.a + sizes_.b;
    if (sizes_.a == 0) return copy(job_.b, from_.b, count, first);
    if (sizes_.b == 0) return copy(job_.a, from_.a, count, first);
    if (job_.value_bytes == 0 && !has_lossy_keys_) return merge_ranks(first);
    Cut<int> at[streams];
    const int share = int(divide_up(count, streams));
    for (int s = 0; s < streams; ++s) at[s] = cut(lesser(s * share, count));
    for (int k = 0; k < share; ++k) {
      KILN_UNROLL
      for (int s = 0; s < streams; ++s) {
        const bool from_b = (ranks_[at[s].b] < ranks_[at[s].a]) | (at[s].a >= sizes_.a);
        sources_[s * share + k] = at[s].a ^ ((at[s].a ^ at[s].b) & -int(from_b));
        at[s].a += !from_b;
        at[s].b += from_b;
      }
    }
    write(count, first);
  }

  /// Lists the keys that a set operation keeps, and counts them.
  int choose() {
    const SetRule rule = job_.rule;
    const int count = sizes_.a + sizes_.b;
    // The highest rank would pair with the margin, so such keys are counted apart.
    const auto below_highest = [&](const R* list, int size) {
      if (size == 0 || list[size - 1] != ~R(0)) return size;
      return BinarySearch()(0, size, [&](int i) { return list[i] != ~R(0); });
    };
    const Cut<int> ends{below_highest(ranks_, sizes_.a), below_highest(ranks_ + b_, sizes_.b)};
    int kept =
        rule.pairs
            ? (rule.only_in_a ? walk<true, true, true>(ends) : walk<false, false, true>(ends))
            : (rule.only_in_b ? walk<true, true, false>(ends) : walk<true, false, false>(ends));
    const int pairs = lesser(sizes_.a - ends.a, sizes_.b - ends.b);
    const auto keep = [&](bool is_kept, int begin, int end) {
      for (int place = begin; is_kept && place < end && kept < count; ++place)
        sources_[kept++] = place;
    };
    keep(rule.pairs, ends.a, ends.a + pairs);
    keep(rule.only_in_a, ends.a + pairs, sizes_.a);
    keep(rule.only_in_b, b_ + ends.b + pairs, b_ + sizes_.b);
    return kept;
  }

  /// Writes the first so many records that are listed, from output `first` on.
  void write(int count, i64 first) const {
    with_ranking<R>(job_.order, [&]<class Word>(Word, const Ranking<R> ranking) KILN_INLINE {
      if (has_lossy_keys_) return gather<Word>(&Records::keys, count, first);
      Word* __restrict out = static_cast<Word*>(job_.to.keys) + first;
      for (int k = 0; k < count; ++k) out[k] = Word(ranking.key(ranks_[sources_[k]]));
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
    falls_ |= count_at_most(falls, V{}) < lanes;
  }

  /// As places in `ranks_`.
  Cut<int> cut(int diagonal) const {
    const Cut<int> found = merge_path<int, const R*>(ranks_, ranks_ + b_, sizes_, diagonal);
    return {found.a, b_ + found.b};
  }

  /// The lesser of a vector of one list and the reversed vector of the other holds the next keys of
  /// the merge, as a bitonic sequence.
  void merge_ranks(i64 first) const {
    const int count = sizes_.a + sizes_.b;
    const int share = int(divide_up(count, streams * lanes)) * lanes;
    R merged[most + streams * lanes];
    Cut<int> at[streams];
    for (int s = 0; s < streams; ++s) at[s] = cut(lesser(s * share, count));
    for (int k = 0; k < share; k += lanes) {
      KILN_UNROLL
      for (int s = 0; s < streams; ++s) {
        const V a = load_vector<V>(ranks_ + at[s].a);
        const V b = reversed(load_vector<V>(ranks_ + at[s].b));
        const int from_a = count_at_most(a, b);
        store_vector(merged + s * share + k, Network<R, 1>::sorted_bitonic(a < b ? a : b));
        at[s] = {lesser(at[s].a + from_a, sizes_.a), at[s].b + lanes - from_a};
      }
    }
    with_ranking<R>(job_.order, [&]<class Word>(Word, const Ranking<R> ranking) KILN_INLINE {
      Word* __restrict out = static_cast<Word*>(job_.to.keys) + first;
      for (int k = 0; k < count; ++k) out[k] = Word(ranking.key(merged[k]));
    });
  }

  static KILN_FN V reversed(V vector) {
    return [&]<int... L>(Indices<L...>) KILN_INLINE {
      return __builtin_shufflevector(vector, vector, (lanes - 1 - L)...);
    }(typename CountUp<lanes>::type{});
  }

  /// Each stream lists its keys where its part of the merge would start; then the lists close up.
  template <bool OnlyInA, bool OnlyInB, bool Pairs>
  int walk(Cut<int> sizes) {
    struct Stream {
      const R* a;
      const R* b;
      i32* next;
    };
    const int count = sizes.a + sizes.b;
    Cut<int> cuts[streams + 1] = {};
    Stream at[streams];
    const auto start = [&](int s) { return sources_ + cuts[s].a + cuts[s].b + s; };
    for (int s = 0; s < streams; ++s) {
      cuts[s + 1] =
          balanced_path<int, const R*>(ranks_, ranks_ + b_, sizes, count * (s + 1) / streams);
      at[s] = {ranks_ + cuts[s].a, ranks_ + b_ + cuts[s].b, start(s)};
    }
    const auto left = [&](int s) KILN_INLINE {
      return int((ranks_ + cuts[s + 1].a - at[s].a) + (ranks_ + b_ + cuts[s + 1].b - at[s].b));
    };
    const auto step = [&](Stream& stream) KILN_INLINE {
      const R a = *stream.a;
      const R b = *stream.b;
      *stream.next = i32((OnlyInB && b < a ? stream.b : stream.a) - ranks_);
      stream.next += OnlyInA && OnlyInB ? Pairs || a != b : OnlyInA ? a < b : a == b;
      stream.a += a <= b;
      stream.b += b <= a;
    };
    for (;;) {
      int steps = count;  // That every stream surely has: a step takes at most two keys.
      KILN_UNROLL
      for (int s = 0; s < streams; ++s) steps = lesser(steps, (left(s) + 1) / 2);
      if (steps <= 0) break;
      while (steps-- > 0) {
        KILN_UNROLL
        for (Stream& stream : at) step(stream);
      }
    }
    int kept = 0;
    KILN_UNROLL
    for (int s = 0; s < streams; ++s) {
      while (left(s) > 0) step(at[s]);
      const int listed = int(at[s].next - start(s));
      __builtin_memmove(sources_ + kept, start(s), listed * sizeof(i32));
      kept += listed;
    }
    return kept;
  }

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
    Word* out = static_cast<Word*>(job_.to.*array) + first;
    for (int k = 0; k < count; ++k) out[k] = held[sources_[k]];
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
  i32 sources_[most + 2 * streams];  ///< Places in `ranks_`.
  const TwoListJob& job_;
  Cut<i64> from_;
  Cut<int> sizes_;
  int b_;  ///< Where the second list starts in `ranks_`.
  bool has_lossy_keys_ = false;
  bool falls_ = false;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
