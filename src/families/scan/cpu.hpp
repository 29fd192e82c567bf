// Single-pass scan. A thread scans its tile into a buffer, waits for the total before the tile, and
// combines that on the way out. The tile is read whole before it is written, so it works in place.
#pragma once

#include "families/scan/initial.hpp"
#include "kernels/cpu/columns.hpp"
#include "kernels/cpu/look_back.hpp"

/// Before a loop over one vector's lanes. g++ vectorises it only as a loop. clang keeps the lanes
/// in registers only if it is unrolled.
#ifdef __clang__
#define KILN_OVER_LANES _Pragma("unroll")
#else
#define KILN_OVER_LANES _Pragma("GCC unroll 1")
#endif

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// As many states as one vector of their fields holds. Each step is a loop over the lanes, which
/// the compiler makes one vector operation of.
template <class Fold, int Count>
struct StateLanes : Columns<typename Fold::State, Count> {
  static KILN_FN StateLanes all(const typename Fold::State& state) {
    StateLanes lanes;
    KILN_OVER_LANES
    for (int k = 0; k < Count; ++k) lanes.set(k, state);
    return lanes;
  }

  /// Lane k becomes lane k - Distance, or that of `fill` below that.
  template <int Distance>
  KILN_FN StateLanes shifted(StateLanes fill) const {
    fill.zip(*this, []<class T>(T* to, const T* from) KILN_INLINE {
      store_vector(to, shift_up<Distance>(load_vector<Vector<T, Count>>(from),
                                          load_vector<Vector<T, Count>>(to)));
    });
    return fill;
  }

  KILN_FN StateLanes then(const StateLanes& later) const {
    StateLanes lanes;
    KILN_OVER_LANES
    for (int k = 0; k < Count; ++k) lanes.set(k, Fold::combine((*this)[k], later[k]));
    return lanes;
  }
};

/// Lanes pay if the fields are of one size that vectors handle well. Otherwise 1.
template <class State>
constexpr int scan_lanes = 1;
template <class First, class... F>
  requires(sizeof(First) >= 4 && ((sizeof(F) == sizeof(First)) && ...))
constexpr int scan_lanes<Members<First, F...>> = lesser(int(vector_bytes / sizeof(First)), 8);

/// Replaces the terms in [k, end) by their inclusive prefixes, counted from `carry`, and returns
/// the last. The terms of a vector are combined first, so only one step in each vector waits for
/// the previous one.
template <class Fold, class States>
KILN_FN auto scan_terms(States& states, int k, int end, typename Fold::State carry) {
  constexpr int count = scan_lanes<typename Fold::State>;
  if constexpr (count > 1) {
    using Lanes = StateLanes<Fold, count>;
    const auto none = Lanes::all(Fold::identity());
    for (; k + count <= end; k += count) {
      Lanes terms;
      terms.zip(states, [k]<class T>(T* to, const T* from) KILN_INLINE {
        store_vector(to, load_vector<Vector<T, count>>(from + k));
      });
      terms = terms.template shifted<1>(none).then(terms);
      if constexpr (count > 2) terms = terms.template shifted<2>(none).then(terms);
      if constexpr (count > 4) terms = terms.template shifted<4>(none).then(terms);
      Lanes::all(carry).then(terms).zip(states, [k]<class T>(const T* from, T* to) KILN_INLINE {
        store_vector(to + k, load_vector<Vector<T, count>>(from));
      });
      carry = Fold::combine(carry, terms[count - 1]);
    }
  }
  _Pragma("GCC unroll 1")
  for (; k < end; ++k) states.set(k, carry = Fold::combine(carry, states[k]));
  return carry;
}

template <class Row>
KILN_FN bool is_inclusive(const Row& row) {
  if constexpr (IsFed<Row>) return row.inclusive;
  else return Row::Source::inclusive;
}

template <class Row>
inline void scan_tile(const Launch& launch, const Row row, LookBack<typename Row::Fold>& chain,
                      i64 tile) {
  using Fold = typename Row::Fold;
  constexpr int size = tuning::cpu_tile(Row::shape.state);
  constexpr int margin = 16;  // Its last place holds the exclusive prefix of the first element.
  const i64 begin = tile * size;
  const i64 end = lesser(launch.n, begin + size);

  Columns<typename Row::State, margin + size> prefixes;
  auto total = Fold::identity();
  prefixes.set(margin - 1, total);
  each_block(row, begin, end, [&](const auto& block, i64 first, int count) KILN_INLINE {
    const int at = margin + int(first - begin);
    // The terms have a loop of their own. Where a term is just an input, g++ for AVX2 copies it in
    // half vectors, and a whole one that is loaded at once waits for both: five times as slow.
    each_element(block, first, count, [&](i64 group, int lane, auto element) KILN_INLINE {
      prefixes.set(at + group + lane, element.term);
    });
    total = scan_terms<Fold>(prefixes, at, at + count, total);
  });

  const auto before = chain.prefix(tile, total);
  alignas(line_bytes) typename Row::Out out[tuning::cpu_block];
  for (i64 first = begin; first < end; first += tuning::cpu_block) {
    const int count = int(lesser(end - first, i64(tuning::cpu_block)));
    const i64 at = margin + (first - begin) - !is_inclusive(row);
    for (int k = 0; k < count; ++k) out[k] = row.finished(Fold::combine(before, prefixes[at + k]));
    store(row, first, count, out, launch.streaming);
  }
}

template <class Row>
inline void scan(const Launch& launch, Row row) {
  row.resolve();
  LookBack<typename Row::Fold> chain(initial_state(row));
  chain.run(launch.threads, divide_up(launch.n, tuning::cpu_tile(Row::shape.state)),
            [&](i64 tile) { scan_tile(launch, row, chain, tile); });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
