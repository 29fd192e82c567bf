// The contract for a row with segments: consecutive elements that are folded together. It extends
// that of kernels/row.hpp. Here is a softmax, which folds each segment twice:
//
//   struct Softmax : Expression {
//     using Inputs = Tuple<f32>;
//     using Outputs = Tuple<f32>;
//     using Phases = Tuple<FoldOf<Max>, FoldOf<Sum>>;
//     static constexpr bool locates = false;
//     static auto terms(Phase<0>, i64 i, Segment at, auto totals, f32 x);  // x
//     static auto terms(Phase<1>, i64 i, Segment at, auto totals, f32 x);  // exp(x - max)
//     static auto values(i64 i, Segment at, auto totals, f32 x);           // exp(x - max) / sum
//   };
//
// A phase is one fold over each segment. `terms` gives what element i adds to a phase, and may read
// the totals of earlier phases. `values` gives what element i stores, once all totals are known.
// Both take the inputs and then the shared operands. `at` holds the segment's number and start, and
// `locates` says whether the row reads it.
//
// A row that stores something for each segment has `Ends`, and a function
// `ends(at, totals, shared...)` that gives them.
//
// If segments are runs of equal keys, `Keys` lists the positions of the inputs that form the key,
// and `key` is the first of them. `ends` then gets that input's value after `totals`.
//
// A row that scans has one phase. Its `values` gets two totals of that phase: one that includes
// element i, and one of the elements before it.
#pragma once

#include "families/segments/tuning.hpp"
#include "kernels/row.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

struct Segment {
  i64 segment;
  i64 start;
};

template <int Number>
struct Phase {
  static constexpr int number = Number;
};

struct Offsets {
  const void* data;
  i64 count;  ///< Of the segments.
  u64 is_wide;
  volatile u32* fault;

  KILN_FN i64 operator[](i64 k) const {
    return is_wide ? static_cast<const i64*>(data)[k] : static_cast<const i32*>(data)[k];
  }

  /// Calls f with what `operator[]` reads, so that a loop need not ask for its type each time.
  template <class F>
  KILN_FN void visit(F f) const {
    if (is_wide) f(static_cast<const i64*>(data));
    else f(static_cast<const i32*>(data));
  }

  /// The segment of element i: the first of [low, high] that ends after it.
  KILN_FN i64 holding(i64 i, i64 low, i64 high) const {
    while (low < high) {
      const i64 middle = low + (high - low) / 2;
      if ((*this)[middle + 1] <= i) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  KILN_FN void require(bool holds) const {
    if (!holds) *fault = 1;
  }
};

/// The same for segments of one width.
struct Width {
  i64 width;
  i64 count;

  KILN_FN i64 operator[](i64 k) const { return k * width; }
  template <class F>
  KILN_FN void visit(F f) const {
    f(*this);
  }
  KILN_FN i64 holding(i64 i, i64 /*low*/, i64 /*high*/) const { return i / width; }
  KILN_FN void require(bool /*holds*/) const {}
};

/// Work that starts at element i takes the segments from this one on, until the next work's first:
/// those that end within it. Every segment falls to some work, even if the offsets are not sorted.
template <class Cuts>
KILN_FN i64 first_segment(const Cuts& cuts, i64 i, i64 n) {
  return i == 0 ? 0 : i >= n ? cuts.count : cuts.holding(i, 0, cuts.count);
}

/// The fields of a key, which differs from another if any of them does.
template <class Fields>
struct RunKey;
template <class... F>
struct RunKey<Members<F...>> {
  Members<F...> fields;

  KILN_FN bool operator==(const RunKey& other) const {
    return (... & (get<F::index>(fields) == get<F::index>(other.fields)));
  }
};

template <class In, int... K>
KILN_FN auto run_key(const In& in, Indices<K...>) {
  if constexpr (sizeof...(K) == 1) return get<K...>(in);
  else return RunKey<decltype(tuple(get<K>(in)...))>{tuple(get<K>(in)...)};
}

template <class Row, class = typename Row::Source::Phases, class = typename Row::Source::Ends>
struct Segmented;
template <class Row, class... P, class... N>
struct Segmented<Row, Members<P...>, Members<N...>> : Row {
  using E = typename Row::Source;
  using In = typename Row::In;
  using Ends = Members<N...>;
  using Totals = Tuple<typename P::Type::State...>;

  static constexpr bool has_runs = E::Own::size == 0;
  static constexpr bool has_offsets = is_same<typename E::Own, Tuple<Offsets>>;
  static constexpr bool has_values = Row::Out::size > 0;
  static constexpr bool has_ends = sizeof...(N) > 0;
  static_assert(sizeof(Totals) <= totals_bytes(Row::shape));

  KILN_FN const auto& cuts() const { return this->template own<0>(); }

  /// Calls f(phase, fold) for each.
  template <class F>
  static KILN_FN void each_phase(F f) {
    (f(Phase<P::index>{}, typename P::Type{}), ...);
  }

  template <int Number>
  KILN_FN auto terms(Phase<Number> phase, i64 i, Segment at, const Totals& totals,
                     const In& in) const {
    return this->with_operands(in, [&](const auto&... operands) KILN_INLINE {
      return E::terms(phase, i, at, totals, operands...);
    });
  }
  KILN_FN typename Row::Out values(i64 i, Segment at, const Totals& totals, const In& in) const {
    return this->with_operands(in, [&](const auto&... operands) KILN_INLINE {
      return E::values(i, at, totals, operands...);
    });
  }
  KILN_FN typename Row::Out scanned(i64 i, Segment at, const typename Row::State& through,
                                    const typename Row::State& before, const In& in) const {
    return this->with_operands(in, [&](const auto&... operands) KILN_INLINE {
      return E::values(i, at, tuple(through, before), operands...);
    });
  }

  static KILN_FN auto key_of(const In& in) { return run_key(in, typename E::Keys()); }
  /// Gives the key of each element by its index.
  KILN_FN auto keys() const {
    struct Several {
      const Segmented& row;
      KILN_FN auto operator[](i64 i) const { return key_of(row.inputs(i)); }
    };
    if constexpr (is_same<typename E::Keys, Indices<E::key>>) return get<E::key>(this->operands);
    else return Several{*this};
  }

  /// `in` is any element of a run.
  KILN_FN Ends ends(Segment at, const Totals& totals, [[maybe_unused]] const In& in) const {
    return this->with_operands([&](const auto&... shared) KILN_INLINE {
      if constexpr (has_runs) return E::ends(at, totals, get<E::key>(in), shared...);
      else return E::ends(at, totals, shared...);
    });
  }

  KILN_FN void store_ends([[maybe_unused]] i64 segment, [[maybe_unused]] const Ends& stored) const {
    ((get<Row::results_at + N::index>(this->operands)[segment] = get<N::index>(stored)), ...);
  }
  KILN_FN void store_count([[maybe_unused]] i64 count) const {
    if constexpr (has_runs && has_ends)
      *get<Row::results_at + int(sizeof...(N))>(this->operands) = count;
  }

  /// The elements that belong to a segment. A row that writes each element needs them to be all.
  struct Span {
    i64 begin;
    i64 end;
  };
  KILN_FN Span covered(i64 n) const {
    if constexpr (has_runs) {
      return {0, n};
    } else {
      const Span span{cuts()[0], cuts()[cuts().count]};
      cuts().require(has_values ? span.begin == 0 && span.end == n
                                : span.begin >= 0 && span.end <= n);
      return {greater(span.begin, i64(0)), lesser(span.end, n)};
    }
  }
};

template <bool Known>
struct SegmentStart {};
template <>
struct SegmentStart<true> {
  i64 start;
};

/// What some consecutive elements hand on: the total of those after the last end among them.
template <class Fold, class Count, bool KnowsStart>
struct Carrying {
  using Total = typename Fold::State;
  struct State : Total, SegmentStart<KnowsStart> {
    Count ends;  ///< If it is narrow, only whether there are any.
  };
  static constexpr bool commutes = false;

  static KILN_FN State identity() { return {Fold::identity(), {}, 0}; }
  static KILN_FN State combine(const State& left, const State& right) {
    const Count ends = sizeof(Count) == 8 ? left.ends + right.ends : left.ends | right.ends;
    using Start = const SegmentStart<KnowsStart>&;
    if (right.ends != 0) return {static_cast<const Total&>(right), static_cast<Start>(right), ends};
    return {Fold::combine(left, right), static_cast<Start>(left), ends};
  }
  /// Whether a look-back may stop here. Not with a 64-bit count, which numbers the runs, and so
  /// needs all that came before.
  static KILN_FN bool restarts(const State& state)
    requires(sizeof(Count) < 8)
  {
    return state.ends != 0;
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
