// A row whose source is a sparse matrix. Its own operands are the matrix and the vectors that are
// read at its columns. Its statements take the total of matrix row i before their inputs.
//
// The tuned kernels see one such vector of X, and entries of T. They make a `Sum` of each row by
// the fold `Across`, from a `term` for each entry.
#pragma once

#include "families/spmv/scratch.hpp"
#include "kernels/row.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Own>
struct FirstVector {
  using type = u8;
};
template <class M, class X, class... Rest>
struct FirstVector<Members<M, Member<1, const X*>, Rest...>> {
  using type = X;
};

template <class E>
struct MatrixRow : Row<E> {
  using T = typename E::Entry;
  using X = typename FirstVector<typename E::Own>::type;
  using typename Row<E>::State;
  static constexpr int value_bytes = greater(sizeof(T), sizeof(X));

  KILN_FN const Matrix& matrix() const { return this->template own<0>(); }
  KILN_FN const X* multiplied() const { return this->template own<1>(); }

  /// The sink of every sparse kernel.
  template <class Sum>
  KILN_FN void take(i64 i, Sum sum, State& total) const {
    auto element = this->element_with(i, sum);
    store_one(*this, i, element.values);
    total = Row<E>::Fold::combine(total, element.term);
  }
};

template <class E>
struct ProductRow : MatrixRow<E> {
  using Sum = typename E::Entry;
  using Across = Add<Sum>;

  static KILN_FN Sum term(Sum entry, Sum x) { return entry * x; }
  /// Adds a batch. In place of an entry that is not present come a finite number and 0.
  template <int Count, class Entry, class Present>
  static KILN_FN Sum add(Sum sum, Entry entry, const Sum (&x)[Count], Present /*present*/) {
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) sum = op::fma(entry(k), x[k], sum);
    return sum;
  }
};

/// With folds over the entries, such as `min(a + x[j] for a, j in A)`.
template <class E, class = typename E::Own>
struct FoldingRow;
template <class E, class M, class... Vectors>
struct FoldingRow<E, Members<M, Vectors...>> : MatrixRow<E> {
  using typename MatrixRow<E>::T;
  using typename MatrixRow<E>::X;
  using Across = FoldOf<typename E::Across>;
  using Sum = typename Across::State;

  KILN_FN Sum term_at(i64 i, i64 column, T entry) const {
    return term_with(i, column, entry, this->template own<Vectors::index>()[column]...);
  }

  /// The generator gives the tuned kernels only terms that ask for no more than this.
  KILN_FN Sum term(T entry, X x) const { return term_with(0, 0, entry, x); }
  template <int Count, class Entry, class Present>
  KILN_FN Sum add(Sum sum, Entry entry, const X (&x)[Count], Present present) const {
    Sum terms[Count];
    KILN_UNROLL
    for (int k = 0; k < Count; ++k)
      terms[k] = present(k) ? term(entry(k), x[k]) : Across::identity();
    return Across::combine(sum, fold_pairwise<Across, Count>(terms));
  }

 private:
  template <class... Near>
  KILN_FN Sum term_with(i64 i, i64 column, T entry, Near... near) const {
    return this->with_element(i, [&](const auto&... rest) KILN_INLINE {
      return E::term(i, column, entry, near..., rest...);
    });
  }
};

// The sparse kernels finish their rows in no order. So if a fold does not commute, a first pass
// leaves each row's term in scratch, and a second pass reduces those.

/// The launch as either pass's skeleton sees it.
template <class Row>
KILN_FN Launch past_terms(Launch launch, const Row& /*row*/) {
  launch.scratch =
      static_cast<char*>(launch.scratch) + states_bytes(launch.n, sizeof(typename Row::State));
  return launch;
}

template <class Row>
struct LeavingTerms : Row {
  using Fold = FoldOf<NoFold>;
  using State = typename Fold::State;
  static constexpr bool folds = false;

  typename Row::State* terms;

  KILN_FN LeavingTerms(const Launch& launch, const Row& row)
      : Row(row), terms(static_cast<typename Row::State*>(launch.scratch)) {}

  KILN_FN void take(i64 i, typename Row::Sum sum, State& /*total*/) const {
    auto element = this->element_with(i, sum);
    store_one(*this, i, element.values);
    terms[i] = element.term;
  }
};

template <class Row>
struct TakingTerms : Row {
  using In = Tuple<>;
  using Out = Tuple<>;
  static constexpr Shape shape = terms_shape(sizeof(typename Row::State));

  const typename Row::State* terms;

  KILN_FN TakingTerms(const Launch& launch, const Row& row)
      : Row(row), terms(static_cast<const typename Row::State*>(launch.scratch)) {}

  template <class F>
  KILN_FN void each_input(F /*f*/) const {}
  template <class F>
  KILN_FN void each_output(F /*f*/) const {}
  KILN_FN Sink<Out, typename Row::State> element(i64 i, In /*in*/ = {}) const {
    return {{}, terms[i]};
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
