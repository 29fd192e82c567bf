// States stored field by field, so that a loop over them vectorises.
#pragma once

#include "kernels/cpu/pack.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A bool is held as a byte of 0 or 1, which vectorises where bool does not.
template <class T>
using Held = Choose<is_same<T, bool>, u8, T>;

template <class T, int Count>
struct alignas(lesser(int(sizeof(T)) * (Count & -Count), line_bytes)) Column {
  Held<T> at[Count];
};

template <class State, int Count>
struct Columns;
template <class... F, int Count>
struct Columns<Members<F...>, Count> {
  Tuple<Column<typename F::Type, Count>...> columns;

  KILN_FN Members<F...> operator[]([[maybe_unused]] i64 k) const {
    return {{typename F::Type(get<F::index>(columns).at[k])}...};
  }
  KILN_FN void set([[maybe_unused]] i64 k, const Members<F...>& state) {
    ((get<F::index>(columns).at[k] = get<F::index>(state)), ...);
  }
  /// Calls f with the arrays of each field, here and in `other`.
  template <class Other, class Function>
  KILN_FN void zip(Other& other, Function f) {
    (f(get<F::index>(columns).at, get<F::index>(other.columns).at), ...);
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
