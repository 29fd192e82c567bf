// Merges and set operations, a tile between two cuts of path.hpp at a time. A tile is checked
// before it is used, so an unsorted input is always found, and leads nowhere out of bounds.
#pragma once

#include "families/merge/cpu/tile.hpp"
#include "kernels/cpu/look_back.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The cut one tile after `from`. Its search stays among the keys that the tile may take.
template <class R>
inline Cut<i64> next_cut(const TwoListJob& job, Cut<i64> from, Cut<i64> end) {
  const Cut<i64> left{end.a - from.a, end.b - from.b};
  if (left.a + left.b <= tuning::cpu_two_list_tile) return end;
  const RankedKeys<R> a(job.a.keys, job.order, from.a);
  const RankedKeys<R> b(job.b.keys, job.order, from.b);
  const i64 tile = tuning::cpu_two_list_tile;
  const Cut<i64> cut = job.count ? balanced_path(a, b, left, tile) : merge_path(a, b, left, tile);
  return {from.a + cut.a, from.b + cut.b};
}

/// Calls f(tile, its first place in the merge) for the keys between two diagonals.
template <class R, class F>
KILN_FN void each_tile(const TwoListJob& job, i64 begin, i64 end, F f) {
  const Cut<i64> last = cut_of<R>(job, end);
  Cut<i64> from = cut_of<R>(job, begin);
  bool is_sorted = from.a <= last.a && from.b <= last.b;
  while (is_sorted && from.a + from.b < last.a + last.b) {
    const Cut<i64> to = next_cut<R>(job, from, last);
    TwoListTile<R> tile(job, from, {int(to.a - from.a), int(to.b - from.b)});
    is_sorted = tile.is_sorted() && is_sorted_across<R>(job, to);
    if (is_sorted) f(tile, from.a + from.b);
    from = to;
  }
  if (!is_sorted) *job.unsorted = 1;
}

template <class R>
inline void merge(const TwoListJob& job) {
  const i64 n = job.sizes.a + job.sizes.b;
  parallel_for(job.threads, job.threads, [&](i64 thread) {
    each_tile<R>(job, n * thread / job.threads, n * (thread + 1) / job.threads,
                 [](TwoListTile<R>& tile, i64 first) { tile.merge(first); });
  });
}

template <class R>
inline void set_operation(const TwoListJob& job) {
  const i64 n = job.sizes.a + job.sizes.b;
  LookBack<Add<i64>> chain(0);
  const auto write = [&](const TwoListTile<R>& tile, int kept, i64 before) {
    if (before < job.room) tile.write(int(lesser(i64(kept), job.room - before)), before);
  };
  if (job.threads == 1) {
    i64 turn = 0;
    each_tile<R>(job, 0, n, [&](TwoListTile<R>& tile, i64) {
      tile.expect_output(job.rule.only_in_a ? chain.total() : -1);
      const int kept = tile.choose();
      write(tile, kept, chain.prefix(turn++, kept));
    });
  } else {
    // Each turn is one tile, even where a balanced cut adds a key.
    constexpr i64 size = tuning::cpu_two_list_tile - 1;
    chain.run(job.threads, divide_up(n, size), [&](i64 turn) {
      bool has_passed = false;
      each_tile<R>(job, turn * size, (turn + 1) * size, [&](TwoListTile<R>& tile, i64) {
        const int kept = tile.choose();
        write(tile, kept, chain.prefix(turn, kept));
        has_passed = true;
      });
      if (!has_passed) chain.prefix(turn, 0);
    });
  }
  *job.count = lesser(chain.total(), job.room);
}

template <class R>
inline void merge_or_set_operation(const TwoListJob& job) {
  job.count ? set_operation<R>(job) : merge<R>(job);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
