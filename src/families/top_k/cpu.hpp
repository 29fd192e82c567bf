// Lists exactly the k best keys: quickselect (Hoare 1961) finds the chunks to look at, and then the
// last key.
#pragma once

#include "families/top_k/job.hpp"
#include "kernels/cpu/block.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Tells the k least of some ranks from the rest, when it is shown them again in order.
template <class B>
struct Cut {
  B last;
  i64 ties;  ///< How many of that rank are among them.

  /// It spoils the ranks.
  Cut(B* ranks, i64 count, i64 k) : ties(k) {
    for (u64 random = count;;) {
      const auto draw = [&] {
        random = random * 6364136223846793005U + 1442695040888963407U;
        return ranks[u64(static_cast<unsigned __int128>(random) * u64(count) >> 64)];
      };
      const B drawn[] = {draw(), draw(), draw()};
      const B pivot =
          greater(lesser(drawn[0], drawn[1]), lesser(greater(drawn[0], drawn[1]), drawn[2]));
      i64 less = 0;
      i64 more = 0;
      for (i64 i = 0; i < count; ++i) less += ranks[i]<pivot, more += ranks[i]> pivot;
      if (ties <= less) {
        count = keep(ranks, count, [=](B rank) { return rank < pivot; });
      } else if (ties > count - more) {
        ties -= count - more;
        count = keep(ranks, count, [=](B rank) { return rank > pivot; });
      } else {
        last = pivot;
        ties -= less;
        return;
      }
    }
  }

  KILN_FN bool takes(B rank) {
    const bool is_tie = (rank == last) & (ties > 0);
    ties -= is_tie;
    return (rank < last) | is_tie;
  }

 private:
  template <class Predicate>
  static KILN_FN i64 keep(B* ranks, i64 count, Predicate is_kept) {
    i64 kept = 0;
    for (i64 i = 0; i < count; ++i) {
      const B rank = ranks[i];
      ranks[kept] = rank;
      kept += is_kept(rank);
    }
    return kept;
  }
};

template <class Key>
inline void rank_chunks(const TopKJob& job) {
  using B = Bits<Key>;
  const i64 chunk = i64(1) << job.chunk_shift;
  parallel_for(job.threads, divide_up(job.n, tuning::most_chunk), [job, chunk](i64 piece) {
    const i64 end = lesser(job.n, (piece + 1) * tuning::most_chunk);
    for (i64 first = piece * tuning::most_chunk; first < end; first += chunk) {
      const auto* keys = static_cast<const KeyWord<Key>*>(job.keys) + first;
      const i64 count = lesser(end - first, chunk);
      for (i64 k = 0; k < count; k += line_bytes / sizeof(Key))
        prefetch(keys + k + tuning::cpu_elements_ahead);
      B best = ~B(0);
      for (i64 k = 0; k < count; ++k) best = lesser(best, rank_of<Key>(keys[k], B(job.flip)));
      static_cast<B*>(job.chunk_ranks)[first >> job.chunk_shift] = best;
    }
  });
}

/// Without `chunk_ranks`, all the keys are one chunk. The lists need room for one more than k.
template <class Key>
inline void select_best(const TopKJob& job) {
  using B = Bits<Key>;
  const auto* keys = static_cast<const KeyWord<Key>*>(job.keys);
  const B* chunk_ranks = static_cast<const B*>(job.chunk_ranks);
  B* ranks = static_cast<B*>(job.scratch);
  const B flip = B(job.flip);
  const i64 chunk = chunk_ranks ? i64(1) << job.chunk_shift : job.n;
  const i64 chunks = divide_up(job.n, chunk);
  B nothing = ~B(0);
  if (chunk_ranks) {
    rank_chunks<Key>(job);
    __builtin_memcpy(ranks, chunk_ranks, chunks * sizeof(B));
  }
  const Cut<B> of_chunks = chunk_ranks ? Cut<B>(ranks, chunks, job.k) : Cut<B>(&nothing, 1, 1);
  const auto each_candidate = [&](auto f) KILN_INLINE {
    Cut<B> cut = of_chunks;
    for (i64 c = 0; c < chunks; ++c) {
      if (chunk_ranks && !cut.takes(chunk_ranks[c])) continue;
      for (i64 i = c * chunk, end = lesser(job.n, i + chunk); i < end; ++i)
        f(i, rank_of<Key>(keys[i], flip));
    }
  };

  i64 count = 0;
  each_candidate([&](i64, B rank) KILN_INLINE {
    ranks[count] = rank;
    count += rank <= of_chunks.last;
  });
  Cut<B> cut(ranks, count, job.k);
  i64* indices = job.kept_indices;
  count = 0;
  each_candidate([&](i64 i, B rank) KILN_INLINE {
    indices[count] = i;
    count += cut.takes(rank);
  });
  for (i64 k = 0; k < count; ++k) static_cast<KeyWord<Key>*>(job.kept_keys)[k] = keys[indices[k]];
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
