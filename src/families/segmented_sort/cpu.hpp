// Sorts short segments by a network in vector registers, a batch of them at a time. The host gives
// each longer one to the sort of a whole vector.
//
// The network is not stable. So where equal ranks can be told apart, by a value or by the key's own
// bits, it sorts each rank with its place below it, which only ranks of 32 bits have room for.
#pragma once

#include "families/segmented_sort/job.hpp"
#include "families/sort/cpu/network.hpp"
#include "families/sort/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Item>
constexpr int most_networked = tuning::cpu_network_vectors * vector_bytes / int(sizeof(Item));

/// It reads and writes whole vectors, so segments must come in their order.
template <class Item, int Rows = 1>
KILN_FN void sort_in_network(const Item* from, Item* to, int n) {
  using V = Vector<Item>;
  constexpr int lanes = sizeof(V) / sizeof(Item);
  if constexpr (Rows < tuning::cpu_network_vectors) {
    if (n > Rows * lanes) return sort_in_network<Item, 2 * Rows>(from, to, n);
  }
  const V lane = []<int... L>(Indices<L...>) { return V{L...}; }(typename CountUp<lanes>::type{});
  V vectors[Rows];
  KILN_UNROLL
  for (int r = 0; r < Rows; ++r)
    vectors[r] = load_vector<V>(from + r * lanes) | V(lane + Item(r * lanes) >= Item(n));
  Network<Item, Rows>::sort(vectors);
  KILN_UNROLL
  for (int r = 0; r < Rows; ++r) store_vector(to + r * lanes, vectors[r]);
}

template <class R>
class ShortSegments {
  static constexpr int size = tuning::cpu_segment_batch;

 public:
  /// Takes as many segments from `first` on as fit, if none is too long.
  ShortSegments(const SegmentedJob& job, i64 first)
      : job_(job), first_(first), begin_(job.segments[first]) {
    const i64 longest = job.value_bytes == 0 ? most_networked<R>
                        : sizeof(R) == 4     ? most_networked<u64>
                                             : tuning::cpu_most_counted_segment;
    for (ends_[0] = 0; count_ < size && first + count_ < job.end_segment; ++count_) {
      const i64 end = job.segments[first + count_ + 1] - begin_;
      if (end > size || end - ends_[count_] > longest) break;
      ends_[count_ + 1] = int(end);
    }
  }

  /// Gives how many segments it has sorted.
  int sort() {
    if (count_ == 0) return 0;
    const int n = ends_[count_];
    R ranks[size + most_networked<R>];
    R lossy = 0;
    with_ranking<R>(job_.order, [&]<class Word>(Word, const Ranking<R> ranking) KILN_INLINE {
      const Word* keys = static_cast<const Word*>(job_.from.keys) + begin_;
      for (int k = 0; k < n; ++k) {
        ranks[k] = ranking.rank(keys[k]);
        lossy |= R(ranking.loses(keys[k]));
      }
    });
    if (lossy == 0 && job_.value_bytes == 0) sort_ranks(ranks, n);
    else sort_places(ranks, n);
    return count_;
  }

 private:
  void sort_ranks(const R* ranks, int n) const {
    R sorted[size + most_networked<R>];
    for (int s = 0; s < count_; ++s)
      sort_in_network(ranks + ends_[s], sorted + ends_[s], ends_[s + 1] - ends_[s]);
    with_ranking<R>(job_.order, [&]<class Word>(Word, const Ranking<R> ranking) KILN_INLINE {
      Word* __restrict out = static_cast<Word*>(job_.to.keys) + begin_;
      for (int k = 0; k < n; ++k) out[k] = Word(ranking.key(sorted[k]));
    });
  }

  void sort_places(const R* ranks, int n) const {
    u64 placed[size + most_networked<u64>];
    u64 sorted[size + most_networked<u64>];
    for (int k = 0; k < n; ++k) placed[k] = u64(ranks[k]) << 32 | u32(k);
    for (int s = 0; s < count_; ++s) {
      const int begin = ends_[s];
      const int end = ends_[s + 1];
      if (sizeof(R) == 4 && end - begin <= most_networked<u64>) {
        sort_in_network(placed + begin, sorted + begin, end - begin);
        continue;
      }
      for (int own = begin; own < end; ++own) {
        int place = begin;
        for (int other = begin; other < own; ++other) place += ranks[other] <= ranks[own];
        for (int other = own; other < end; ++other) place += ranks[other] < ranks[own];
        sorted[place] = own;
      }
    }
    if (job_.to.keys)
      with_ranking<R>(job_.order, [&]<class Word>(Word, const Ranking<R>&) {
        write<Word>(job_.from.keys, job_.to.keys, sorted, n);
      });
    with_value_word(job_.value_bytes, [&]<class Word>(Word) {
      write<Word>(job_.from.values, job_.to.values, sorted, n);
    });
  }

  /// The low half of each of `sorted` is a place in the batch. Without `from`, it writes indices.
  template <class Word>
  void write(const void* from, void* to, const u64* sorted, int n) const {
    Word held[size];
    if (from && n > 0)
      __builtin_memcpy(held, static_cast<const Word*>(from) + begin_, n * sizeof(Word));
    for (int s = 0; s < count_; ++s) {
      const int begin = ends_[s];
      const i64 length = ends_[s + 1] - begin;
      const i64 shift = begin_ - job_.segments.origin(begin_ + begin);
      Word* out = static_cast<Word*>(to) + (job_.k > 0 ? (first_ + s) * job_.k : begin_ + begin);
      for (i64 j = 0; j < (job_.k > 0 ? lesser(length, job_.k) : length); ++j) {
        const u32 place = u32(sorted[begin + j]);
        out[j] = from ? held[place] : Word(place + shift);
      }
    }
  }

  const SegmentedJob& job_;
  i64 first_;
  i64 begin_;
  int count_ = 0;
  int ends_[size + 1];
};

template <class R>
inline void sort_short_segments(const SegmentedJob& job) {
  while (const int sorted = ShortSegments<R>(job, *job.next_segment).sort())
    *job.next_segment += sorted;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
