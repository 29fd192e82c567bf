// Where a scan starts.
#pragma once

#include "kernels/row.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A scan's own operands are an optional value for each field of its fold, or nothing.
template <class Row, class... X>
KILN_FN typename Row::State initial_state([[maybe_unused]] const Row& row, Members<X...>* /*own*/) {
  auto state = Row::Fold::identity();
  ((get<X::index>(state) = row.template own<X::index>().value_or(get<X::index>(state))), ...);
  return state;
}

template <class Row>
KILN_FN typename Row::State initial_state(const Row& row) {
  return initial_state(row, static_cast<typename Row::Source::Own*>(nullptr));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
