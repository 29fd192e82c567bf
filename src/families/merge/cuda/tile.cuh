// A block's share of two sorted lists. Their ranks lie side by side in shared memory, and the
// threads only work out which of those places each output comes from. Keys and values then move
// once.
#pragma once

#include "families/merge/path.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// One thread's walk through two neighbouring sorted runs of `ranks`, which end at `ends`. It reads
/// one place past the last that it takes.
template <class R>
struct Walk {
  const R* ranks;
  Cut<int> at;
  Cut<int> ends;
  R head_a = ranks[at.a];
  R head_b = ranks[at.b];

  /// From the `diagonal`-th key of the merge of [begin, middle) and [middle, end).
  static KILN_FN Walk merging(const R* ranks, int begin, int middle, int end, int diagonal) {
    const Cut<int> cut =
        merge_path(ranks + begin, ranks + middle, Cut<int>{middle - begin, end - middle}, diagonal);
    return {ranks, {begin + cut.a, middle + cut.b}, {middle, end}};
  }

  // These have no && or ||, for which the compiler would branch.
  KILN_FN bool b_is_first() const {
    return (at.b < ends.b) & ((at.a >= ends.a) | (head_b < head_a));
  }
  KILN_FN bool a_is_first() const {
    return (at.a < ends.a) & ((at.b >= ends.b) | (head_a < head_b));
  }

  /// Takes the next key of the merge, and gives its place.
  KILN_FN int take(R& rank) {
    const bool from_b = b_is_first();
    const int place = from_b ? at.b : at.a;
    const R next = ranks[place + 1];
    rank = from_b ? head_b : head_a;
    head_a = from_b ? head_a : next;
    head_b = from_b ? next : head_b;
    at = {from_b ? at.a : place + 1, from_b ? place + 1 : at.b};
    return place;
  }
};

template <class R, int Threads, int Items>
class TwoListTile {
 public:
  static constexpr int size = Threads * Items;

  struct Shared {
    R ranks[size + Items + 1];  ///< A walk may run past the end.
    u16 sources[size];
  };

  /// `from` is where its keys start in the lists.
  KILN_FN TwoListTile(Shared& shared, const KeyOrder& order, const Records& a, const Records& b,
                      Cut<i64> from, Cut<int> sizes)
      : shared_(shared),
        order_(order),
        a_(a),
        b_(b),
        starts_{from.a, from.b - sizes.a},
        middle_(sizes.a),
        count_(sizes.a + sizes.b) {}

  KILN_FN int middle() const { return middle_; }
  KILN_FN int count() const { return count_; }

  /// The values only start on their way. All threads call.
  KILN_FN void load(int value_bytes) {
    bool is_lossy = false;
    with_ranking<R>(order_, [&]<class Word>(Word, const Ranking<R>& ranking) {
      const Word* from_a = static_cast<const Word*>(a_.keys) + starts_.a + threadIdx.x;
      const Word* from_b = static_cast<const Word*>(b_.keys) + starts_.b + threadIdx.x;
      const int left_in_a = middle_ - threadIdx.x;
      const int left = count_ - threadIdx.x;
      Word held[Items];
      each_item([&](int k, int) {
        held[k] = k * Threads < left ? (k * Threads < left_in_a ? from_a : from_b)[k * Threads] : 0;
      });
      each_item([&](int k, int place) {
        shared_.ranks[place] = ranking.rank(held[k]);
        is_lossy |= ranking.loses(held[k]);
      });
    });
    if (value_bytes > 0) {
      prefetch_range(a_.values, starts_.a * value_bytes, (starts_.a + middle_) * value_bytes);
      prefetch_range(b_.values, (starts_.b + middle_) * value_bytes,
                     (starts_.b + count_) * value_bytes);
    }
    is_lossy_ = __syncthreads_or(is_lossy);
  }

  /// Whether this thread's part of the lists is in order.
  KILN_FN bool is_sorted() const {
    const int first = threadIdx.x * Items;
    u32 falls = 0;
    KILN_UNROLL
    for (int k = 0; k < Items; ++k)
      falls |= shared_.ranks[first + k + 1] < shared_.ranks[first + k] ? 2U << k : 0;
    if (u32(middle_ - first) <= Items) falls &= ~(1U << (middle_ - first));
    return (falls & ((1U << lesser(greater(count_ - first, 0), Items + 1)) - 1)) == 0;
  }

  /// Writes the merged records, from output `first` on. All threads call.
  KILN_FN void merge(const Records& to, i64 first, int value_bytes) const {
    if (middle_ == 0 || middle_ == count_ || shared_.ranks[middle_ - 1] <= shared_.ranks[middle_])
      return write<Threads>([](int k) { return k; }, count_, threadIdx.x, to, first, value_bytes);
    const int own = threadIdx.x * Items;
    if (own < count_) {
      auto walk = Walk<R>::merging(shared_.ranks, 0, middle_, count_, own);
      KILN_UNROLL
      for (int k = 0; k < Items; ++k) {
        R rank;
        shared_.sources[own + k] = u16(walk.take(rank));
      }
    }
    __syncthreads();
    write<Threads>([&](int k) { return shared_.sources[k]; }, count_, threadIdx.x, to, first,
                   value_bytes);
  }

  /// Writes `count` records from output `first` on, the k-th from the place `source(k)`. `Lanes`
  /// threads share them, and this is number `member`.
  template <int Lanes, class Source>
  KILN_FN void write(Source source, int count, int member, const Records& to, i64 first,
                     int value_bytes) const {
    const auto fill = [&]<class Word>(Word, void* array, auto word_at) {
      constexpr int batch = lesser(Items, 5);
      Word* out = static_cast<Word*>(array) + first;
      int k = member;
      _Pragma("unroll 1")
      for (; k + (batch - 1) * Lanes < count; k += batch * Lanes) {
        Word held[batch];
        KILN_UNROLL
        for (int b = 0; b < batch; ++b) held[b] = word_at(source(k + b * Lanes));
        KILN_UNROLL
        for (int b = 0; b < batch; ++b) out[k + b * Lanes] = held[b];
      }
      Word rest[batch - 1];
      KILN_UNROLL
      for (int b = 0; b < batch - 1; ++b)
        rest[b] = k + b * Lanes < count ? word_at(source(k + b * Lanes)) : 0;
      KILN_UNROLL
      for (int b = 0; b < batch - 1; ++b) {
        if (k + b * Lanes < count) out[k + b * Lanes] = rest[b];
      }
    };
    if (to.keys) {
      with_ranking<R>(order_, [&]<class Word>(Word word, const Ranking<R>& ranking) {
        const Places<Word> keys = places<Word>(a_.keys, b_.keys);
        if (ranking.sign != 0 && is_lossy_)
          fill(word, to.keys, [&](int place) { return keys[place]; });
        else
          fill(word, to.keys, [&](int place) { return Word(ranking.key(shared_.ranks[place])); });
      });
    }
    with_value_word(value_bytes, [&]<class Word>(Word word) {
      const Places<Word> values = places<Word>(a_.values, b_.values);
      fill(word, to.values, [&](int place) { return values[place]; });
    });
  }

 private:
  /// An array of each list, indexed by a place in the tile.
  template <class Word>
  struct Places {
    const Word* a;
    const Word* b;
    int middle;

    KILN_FN Word operator[](int place) const { return (place < middle ? a : b)[place]; }
  };

  template <class Word>
  KILN_FN Places<Word> places(const void* a, const void* b) const {
    return {static_cast<const Word*>(a) + starts_.a, static_cast<const Word*>(b) + starts_.b,
            middle_};
  }

  template <class F>
  static KILN_FN void each_item(F f) {
    KILN_UNROLL
    for (int k = 0; k < Items; ++k) f(k, int(k * Threads + threadIdx.x));
  }

  Shared& shared_;
  const KeyOrder& order_;
  const Records& a_;
  const Records& b_;
  Cut<i64> starts_;
  int middle_;
  int count_;
  bool is_lossy_ = false;  ///< Whether one of its keys cannot be told from its rank.
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
