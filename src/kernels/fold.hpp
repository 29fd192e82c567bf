// What skeletons reduce and scan with. A fold is a type with
//
//   State                any trivially copyable type
//   identity()           the state of no elements
//   combine(left, right) associative; `left` stands for the earlier elements
//   commutes             whether a skeleton may take the operands in any order
//
// The folds of the table's language are listed in generator/ir/folds.py, and reach C++ as fields
// and statements.
#pragma once

#include "kernels/operators.hpp"
#include "kernels/tuple.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Makes a fold of generated functions that take and give single fields.
template <class F, class = typename F::Fields>
struct FoldOf;
template <class F, class... S>
struct FoldOf<F, Members<S...>> {
  using State = Members<S...>;
  static constexpr bool commutes = F::commutes;

  static KILN_FN State identity() { return F::identity(); }
  static KILN_FN State combine([[maybe_unused]] const State& left,
                               [[maybe_unused]] const State& right) {
    return F::combine(get<S::index>(left)..., get<S::index>(right)...);
  }
};

struct NoFold {
  using Fields = Tuple<>;
  static constexpr bool commutes = true;
  static KILN_FN Fields identity() { return {}; }
  static KILN_FN Fields combine() { return {}; }
};

/// For a skeleton's own counts and sums.
template <class T>
struct Add {
  using State = T;
  static constexpr bool commutes = true;
  static KILN_FN T identity() { return 0; }
  static KILN_FN T combine(T left, T right) { return op::add(left, right); }
};

template <class T>
struct Least {
  using State = T;
  static constexpr bool commutes = true;
  static KILN_FN T combine(T left, T right) { return lesser(left, right); }
};

/// Combines neighbours, then their totals, and so on: the steps of a level need not wait for one
/// another.
template <class Fold, int Count>
KILN_FN typename Fold::State fold_pairwise(const typename Fold::State* states) {
  if constexpr (Count == 1) return *states;
  else
    return Fold::combine(fold_pairwise<Fold, Count / 2>(states),
                         fold_pairwise<Fold, Count - Count / 2>(states + Count / 2));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
