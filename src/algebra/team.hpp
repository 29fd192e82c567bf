// The threads that share one row in a row step: on a GPU a part of a warp, on the CPU one thread.
//
// All of a team make each call, and all get its result. A sum adds its terms in the order of the
// entries, so it has the same bits for any size of team, and on both back ends.
#pragma once

#include "algebra/sparse_rows.hpp"

namespace kiln::skeleton {

#ifdef __CUDACC__

class RowTeam {
 public:
  /// `lanes` is a power of two up to 32.
  KILN_FN explicit RowTeam(int lanes)
      : lanes_(lanes),
        lane_(threadIdx.x & (lanes - 1)),
        mask_(~0U >> (32 - lanes) << (threadIdx.x % 32 - lane_)) {}

  KILN_FN bool leads() const { return lane_ == 0; }
  /// After this, each thread sees what the others wrote.
  KILN_FN void sync() const { __syncwarp(mask_); }
  KILN_FN void increment(u32& counter) const { atomicAdd(&counter, 1); }

  template <class F>
  KILN_FN void each(EntryRange range, F f) const {
    for (i64 e = range.begin + lane_; e < range.end; e += lanes_) f(e);
  }

  template <class Term>
  KILN_FN f64 sum(EntryRange range, Term term) const {
    f64 total = 0;
    for (i64 first = range.begin; first < range.end; first += lanes_) {
      const f64 own = first + lane_ < range.end ? f64(term(first + lane_)) : 0;
      if (lanes_ == 1) total += own;
      else
        for (int k = 0; k < lanes_; ++k) total += __shfl_sync(mask_, own, k, lanes_);
    }
    return total;
  }

  /// The greatest of `least` and the terms.
  template <class T, class Term>
  KILN_FN T max(EntryRange range, T least, Term term) const {
    each(range, [&](i64 e) { least = greater(least, T(term(e))); });
    for (int distance = 1; distance < lanes_; distance *= 2)
      least = greater(least, __shfl_xor_sync(mask_, least, distance));
    return least;
  }

  template <class Holds>
  KILN_FN i64 count(EntryRange range, Holds holds) const {
    int found = 0;
    each(range, [&](i64 e) { found += holds(e); });
    for (int distance = 1; distance < lanes_; distance *= 2)
      found += __shfl_xor_sync(mask_, found, distance);
    return found;
  }

  /// Calls `put(k, e)` for the k-th entry e that `holds`.
  template <class Holds, class Put>
  KILN_FN void select(EntryRange range, Holds holds, Put put) const {
    i64 done = 0;
    for (i64 first = range.begin; first < range.end; first += lanes_) {
      const bool is_kept = first + lane_ < range.end && holds(first + lane_);
      const u32 own = 1U << threadIdx.x % 32;
      const u32 kept = lanes_ == 1 ? own * is_kept : __ballot_sync(mask_, is_kept) & mask_;
      if (is_kept) put(done + __popc(kept & (own - 1)), first + lane_);
      done += __popc(kept);
    }
  }

 private:
  int lanes_;
  int lane_;
  u32 mask_;
};

#else

class RowTeam {
 public:
  /// `is_alone` says that no other team runs beside this one.
  explicit RowTeam(bool is_alone) : is_alone_(is_alone) {}

  KILN_FN bool leads() const { return true; }
  KILN_FN void sync() const {}
  KILN_FN void increment(u32& counter) const {
    if (is_alone_) ++counter;
    else __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
  }

  template <class F>
  KILN_FN void each(EntryRange range, F f) const {
    for (i64 e = range.begin; e < range.end; ++e) f(e);
  }

  template <class Term>
  KILN_FN f64 sum(EntryRange range, Term term) const {
    f64 total = 0;
    for (i64 e = range.begin; e < range.end; ++e) total += term(e);
    return total;
  }

  template <class T, class Term>
  KILN_FN T max(EntryRange range, T least, Term term) const {
    for (i64 e = range.begin; e < range.end; ++e) least = greater(least, T(term(e)));
    return least;
  }

  template <class Holds>
  KILN_FN i64 count(EntryRange range, Holds holds) const {
    i64 found = 0;
    for (i64 e = range.begin; e < range.end; ++e) found += holds(e);
    return found;
  }

  template <class Holds, class Put>
  KILN_FN void select(EntryRange range, Holds holds, Put put) const {
    // The entries are listed first, which takes no branch that could be mispredicted.
    constexpr int batch = 64;
    for (i64 first = range.begin, done = 0; first < range.end; first += batch) {
      i64 kept[batch];
      int count = 0;
      for (i64 e = first; e < lesser(first + batch, range.end); ++e) {
        kept[count] = e;
        count += holds(e);
      }
      for (int k = 0; k < count; ++k) put(done++, kept[k]);
    }
  }

 private:
  bool is_alone_;
};

#endif

/// For a word that threads of one step both read and write, where either value will do.
template <class T>
KILN_FN T load_racing(const T& from) {
#ifdef __CUDACC__
  return from;
#else
  T value;
  __atomic_load(&from, &value, __ATOMIC_RELAXED);
  return value;
#endif
}
template <class T>
KILN_FN void store_racing(T& to, T value) {
#ifdef __CUDACC__
  to = value;
#else
  __atomic_store(&to, &value, __ATOMIC_RELAXED);
#endif
}

KILN_FN void raise_flag(u32& flag) {
  if (load_racing(flag) == 0) store_racing(flag, 1U);
}

KILN_FN void raise_to(u32& greatest, u32 value) {
#ifdef __CUDACC__
  if (value > *static_cast<volatile u32*>(&greatest)) atomicMax(&greatest, value);
#else
  for (u32 seen = load_racing(greatest); value > seen;) {
    if (__atomic_compare_exchange_n(&greatest, &seen, value, true, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
      break;
  }
#endif
}

}  // namespace kiln::skeleton
