// The order of sort keys. Keys move unchanged; only their rank is taken apart into digits.
#pragma once

#include "families/sort/layout.hpp"
#include "families/sort/tuning.hpp"
#include "kernels/operators.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The payload of a sort without one.
struct NoValue {};

template <class Value>
constexpr int value_bytes = is_same<Value, NoValue> ? 0 : int(sizeof(Value));

/// An unsigned number that orders as the key does. Both zeros share a rank, and every NaN has the
/// highest in either direction.
template <class Key>
KILN_FN Bits<Key> rank_of(Bits<Key> bits, Bits<Key> flip) {
  if constexpr (is_float<Key>) {
    using B = Bits<Key>;
    constexpr B sign = B(1) << (8 * sizeof(B) - 1);
    const B rank = bits & sign ? B(0) - bits : bits | sign;
    // With a choice in place of this mask, g++ does not vectorise the least of many ranks.
    return (rank ^ flip) | (B(0) - B(op::isnan(bit_cast<Key>(bits))));
  } else {
    return bits ^ flip;
  }
}

template <class Key>
struct Digit {
  Bits<Key> flip;
  int shift;

  KILN_FN u32 operator()(Bits<Key> bits) const {
    return u32(rank_of<Key>(bits, flip) >> shift) % sort_radix;
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
