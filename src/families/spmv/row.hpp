// A row whose source is a sparse product. Its own operands are the matrix and the vector that is
// multiplied, and its statements take the product of matrix row i before their inputs.
#pragma once

#include "families/spmv/scratch.hpp"
#include "kernels/row.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class E>
struct ProductRow : Row<E> {
  using T = typename E::Product;
  using typename Row<E>::State;

  KILN_FN const Matrix& matrix() const { return this->template own<0>(); }
  KILN_FN const T* multiplied() const { return this->template own<1>(); }

  /// The sink of every sparse kernel.
  KILN_FN void take(i64 i, T product, State& total) const {
    auto element = this->element_with(i, product);
    store_one(*this, i, element.values);
    total = Row<E>::Fold::combine(total, element.term);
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

  KILN_FN void take(i64 i, typename Row::T product, State& /*total*/) const {
    auto element = this->element_with(i, product);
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
