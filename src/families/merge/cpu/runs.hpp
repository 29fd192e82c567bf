// Walks two sorted lists of ranks a run at a time. Three comparisons of vectors give the next run:
// of keys that only the first list has, that only the second has, or of pairs. A step has no
// branch, so lists that interleave at random cost no failed predictions, and long runs take a
// vector a step.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "families/merge/cpu/ahead.hpp"
#include "families/merge/path.hpp"
#include "families/merge/tuning.hpp"
#include "kernels/cpu/pack.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A bit for each lane in which the first vector is less than the second.
template <class V>
KILN_FN u32 lanes_below(V first, V second) {
#if defined(__AVX512F__)
  return sizeof first[0] == 4 ? _mm512_cmplt_epu32_mask(__m512i(first), __m512i(second))
                              : _mm512_cmplt_epu64_mask(__m512i(first), __m512i(second));
#elif defined(__AVX2__)
  return sizeof first[0] == 4 ? _mm256_movemask_ps(__m256(first < second))
                              : _mm256_movemask_pd(__m256d(first < second));
#else
  u32 bits = 0;
  for (u64 lane = 0; lane < sizeof first / sizeof first[0]; ++lane)
    bits |= u32(first[lane] < second[lane]) << lane;
  return bits;
#endif
}

/// What is kept of a pair of equal keys. With `both` it is a merge, and keys do not pair off.
enum class Pairs : u8 { none, one, both };

/// One stretch of a list of results.
struct Listed {
  int start;
  int count;
};

template <class R, bool OnlyInA, bool OnlyInB, Pairs OfPairs, bool Places>
class RunLister {
  using V = Vector<R>;
  static constexpr int lanes = sizeof(V) / sizeof(R);
  static constexpr int streams = tuning::cpu_merge_streams;

 public:
  /// The lists start at places 0 and `b`, and a vector of the highest rank follows each. The kept
  /// ranks, or their `Places`, go to `parts` of `listed`. Gives their number.
  static int list(const R* ranks, int b, Cut<int> sizes, R* listed, Listed (&parts)[streams + 1],
                  LinesAhead& ahead) {
    // Keys of the highest rank would pair with those that follow the lists, so they are taken
    // apart.
    const Cut<int> ends{below_highest(ranks, sizes.a), below_highest(ranks + b, sizes.b)};
    const int count = ends.a + ends.b;
    Stream all[streams];
    Cut<int> from{};
    for (int s = 0; s < streams; ++s) {
      const bool is_last = s + 1 == streams || count < tuning::cpu_least_streamed;
      const int diagonal = count * (s + 1) / streams;
      const Cut<int> to = is_last ? ends
                          : OfPairs == Pairs::both
                              ? merge_path(ranks, ranks + b, ends, diagonal)
                              : balanced_path(ranks, ranks + b, ends, diagonal);
      parts[s].start = from.a + from.b + s * lanes;
      all[s] = {from.a, b + from.b, to.a, b + to.b, listed + parts[s].start};
      from = to;
    }
    for (bool all_go_on = count >= tuning::cpu_least_streamed; all_go_on;) {
      ahead.ask();
      ahead.ask();
      KILN_UNROLL
      for (Stream& stream : all) stream.step(ranks);
      KILN_UNROLL
      for (Stream& stream : all) stream.step(ranks), all_go_on &= stream.goes_on();
    }
    int kept = 0;
    KILN_UNROLL
    for (int s = 0; s < streams; ++s) {
      while (all[s].goes_on()) all[s].step(ranks);
      kept += parts[s].count = int(all[s].out - listed) - parts[s].start;
    }

    Listed& last = parts[streams] = {count + streams * lanes, 0};
    const int pairs = OfPairs == Pairs::both ? 0 : lesser(sizes.a - ends.a, sizes.b - ends.b);
    const auto keep = [&](bool is_kept, int begin, int end) {
      for (int place = begin; is_kept && place < end; ++place)
        listed[last.start + last.count++] = Places ? place : ~R(0);
    };
    keep(OfPairs == Pairs::one, ends.a, ends.a + pairs);
    keep(OnlyInA, ends.a + pairs, sizes.a);
    keep(OnlyInB, b + ends.b + pairs, b + sizes.b);
    return kept + last.count;
  }

 private:
  /// A part of the work between two cuts. Several take turns, so that their steps overlap.
  struct Stream {
    i64 a, b, end_a, end_b;
    R* out;

    KILN_FN bool goes_on() const { return a + b < end_a + end_b; }

    /// It does nothing once the stream has ended.
    KILN_FN void step(const R* ranks) {
      const V of_a = load_vector<V>(ranks + a);
      const V of_b = load_vector<V>(ranks + b);
      const V head_a = V{} + ranks[a];
      const V head_b = V{} + ranks[b];
      const i64 only_a =
          lesser<i64>(OfPairs == Pairs::both ? lanes - __builtin_popcount(lanes_below(head_b, of_a))
                                             : __builtin_popcount(lanes_below(of_a, head_b)),
                      end_a - a);
      const i64 only_b = lesser<i64>(__builtin_popcount(lanes_below(of_b, head_a)), end_b - b);
      i64 pairs = 0;
      if constexpr (OfPairs != Pairs::both)
        pairs = lesser<i64>(__builtin_ctz(lanes_below(V{}, of_a ^ of_b) | 1U << lanes), end_a - a);
      const V lane = []<int... L>(Indices<L...>) {
        return V{L...};
      }(typename CountUp<lanes>::type{});
      const V from_a = Places ? lane + R(a) : of_a;
      const V from_b = Places ? lane + R(b) : of_b;
      store_vector(out, OnlyInB ? (head_b < head_a ? from_b : from_a) : from_a);
      out += (OnlyInA ? only_a : 0) + (OnlyInB ? only_b : 0) + (OfPairs == Pairs::one ? pairs : 0);
      a += only_a + pairs;
      b += only_b + pairs;
    }
  };

  static int below_highest(const R* list, int size) {
    if (size == 0 || list[size - 1] != ~R(0)) return size;
    return BinarySearch()(0, size, [&](int i) { return list[i] != ~R(0); });
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
