// A bitonic network (Batcher 1968) that sorts a few vectors of integers in registers.
//
// While it works, element i is lane i / Rows of vector i % Rows. So most exchanges are between
// whole vectors, and need no shuffle.
#pragma once

#include "kernels/cpu/pack.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class S, int Rows>
class Network {
  using V = Vector<S>;
  static constexpr int lanes = sizeof(V) / sizeof(S);
  using EachLane = typename CountUp<lanes>::type;

 public:
  static KILN_BULKY_FN void sort(V* vectors) {
    V rows[Rows];
    KILN_UNROLL
    for (int r = 0; r < Rows; ++r) rows[r] = vectors[r];
    sort_runs<Rows * lanes>(rows);
    KILN_UNROLL
    for (int round = 1; round < Rows; round *= 2) interleave(rows, EachLane{});
    KILN_UNROLL
    for (int r = 0; r < Rows; ++r) vectors[r] = rows[r];
  }

  /// Sorts one vector whose lanes rise and then fall.
  static KILN_FN V sorted_bitonic(V vector) {
    V rows[] = {vector};
    merge<lanes / 2>(rows);
    return rows[0];
  }

 private:
  template <int Length>
  static KILN_FN void sort_runs(V (&rows)[Rows]) {
    if constexpr (Length > 2) sort_runs<Length / 2>(rows);
    exchange<Length - 1, Length / 2>(rows, EachLane{});
    merge<Length / 4>(rows);
  }

  template <int Distance>
  static KILN_FN void merge(V (&rows)[Rows]) {
    if constexpr (Distance > 0) {
      exchange<Distance, Distance>(rows, EachLane{});
      merge<Distance / 2>(rows);
    }
  }

  /// Element i meets i ^ Partner, and the one that has the bit `Upper` keeps the greater.
  template <int Partner, int Upper, int... L>
  static KILN_FN void exchange(V (&rows)[Rows], Indices<L...>) {
    V next[Rows];
    KILN_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const V own = rows[r];
      const V row = rows[r ^ Partner % Rows];
      const V other = __builtin_shufflevector(row, row, (L ^ Partner / Rows)...);
      const V least = own < other ? own : other;
      const V greatest = own < other ? other : own;
      if constexpr (Upper < Rows) next[r] = r & Upper ? greatest : least;
      else
        next[r] = __builtin_shufflevector(least, greatest, (L & Upper / Rows ? L + lanes : L)...);
    }
    KILN_UNROLL
    for (int r = 0; r < Rows; ++r) rows[r] = next[r];
  }

  /// One round of the transposition that puts the elements in the order of memory.
  template <int... L>
  static KILN_FN void interleave(V (&rows)[Rows], Indices<L...>) {
    V next[Rows];
    KILN_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const V a = rows[r / 2];
      const V b = rows[r / 2 + Rows / 2];
      next[r] = r % 2 == 0 ? __builtin_shufflevector(a, b, (L / 2 + L % 2 * lanes)...)
                           : __builtin_shufflevector(a, b, (lanes / 2 + L / 2 + L % 2 * lanes)...);
    }
    KILN_UNROLL
    for (int r = 0; r < Rows; ++r) rows[r] = next[r];
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
