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

  KILN_FN bool b_is_first() const { return at.b < ends.b && (at.a >= ends.a || head_b < head_a); }
  KILN_FN bool a_is_first() const { return at.a < ends.a && (at.b >= ends.b || head_a < head_b); }

  /// Takes the next key of the merge, and gives its place.
  KILN_FN int take(R& rank) {
    const bool from_b = b_is_first();
    const int place = from_b ? at.b : at.a;
    rank = from_b ? head_b : head_a;
    const R next = ranks[place + 1];
    if (from_b) head_b = next, ++at.b;
    else head_a = next, ++at.a;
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

  KILN_FN void load() const {
    with_ranking<R>(order_, [&]<class Word>(Word, const Ranking<R>& ranking) {
      const Places<Word> keys = places<Word>(a_.keys, b_.keys);
      Word held[Items];
      each_item([&](int k, int place) { held[k] = place < count_ ? keys[place] : 0; });
      each_item([&](int k, int place) { shared_.ranks[place] = ranking.rank(held[k]); });
    });
    __syncthreads();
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

  KILN_FN void merge() const {
    const int first = threadIdx.x * Items;
    if (first < count_) {
      auto walk = Walk<R>::merging(shared_.ranks, 0, middle_, count_, first);
      KILN_UNROLL
      for (int k = 0; k < Items; ++k) {
        R rank;
        shared_.sources[first + k] = u16(walk.take(rank));
      }
    }
    __syncthreads();
  }

  /// Writes the records that `count` of the `sources` name, from output `first` on. `Lanes` threads
  /// share them, and this is number `member`.
  template <int Lanes>
  KILN_FN void write(const u16* sources, int count, int member, const Records& to, i64 first,
                     int value_bytes) const {
    int from[Items];
    KILN_UNROLL
    for (int k = 0; k < Items; ++k) from[k] = sources[k * Lanes + member];
    const auto each_output = [&](auto f) {
      KILN_UNROLL
      for (int k = 0; k < Items; ++k) {
        if (k * Lanes < count - member) f(k);
      }
    };
    if (to.keys) {
      with_ranking<R>(order_, [&]<class Word>(Word, const Ranking<R>& ranking) {
        const Places<Word> keys = places<Word>(a_.keys, b_.keys);
        Word* out = static_cast<Word*>(to.keys) + first + member;
        bool has_shared_rank = false;
        each_output([&](int k) {
          const R rank = shared_.ranks[from[k]];
          has_shared_rank |= ranking.is_shared(rank);
          out[k * Lanes] = Word(ranking.key(rank));
        });
        if (has_shared_rank) each_output([&](int k) { out[k * Lanes] = keys[from[k]]; });
      });
    }
    with_value_word(value_bytes, [&]<class Word>(Word) {
      const Places<Word> values = places<Word>(a_.values, b_.values);
      Word* out = static_cast<Word*>(to.values) + first + member;
      Word held[Items];
      each_output([&](int k) { held[k] = values[from[k]]; });
      each_output([&](int k) { out[k * Lanes] = held[k]; });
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
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
