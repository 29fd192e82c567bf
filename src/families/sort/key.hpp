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

/// The type in which a key lies in memory. A register holds it as `Bits<Key>`.
template <class Key>
using KeyWord = Unsigned<sizeof(Key)>;

template <class Key>
constexpr Bits<Key> last_rank = KeyWord<Key>(~0UL);

template <class Key>
KILN_FN bool is_nan_key(Bits<Key> bits) {
  if constexpr (is_half<Key>) return (bits & 0x7fff) > 0x8000U - (0x8000U >> Key::exponent_bits);
  else return op::isnan(bit_cast<Key>(bits));
}

/// An unsigned number that orders as the key does. Both zeros share a rank, and every NaN has the
/// highest in either direction.
template <class Key>
KILN_FN Bits<Key> rank_of(Bits<Key> bits, Bits<Key> flip) {
  if constexpr (is_float<Key> || is_half<Key>) {
    using B = Bits<Key>;
    constexpr B sign = B(1) << (8 * sizeof(Key) - 1);
    const B rank = bits & sign ? B(2 * sign) - bits : bits | sign;
    // With a choice in place of this mask, g++ does not vectorise the least of many ranks.
    return (rank ^ flip) | ((B(0) - B(is_nan_key<Key>(bits))) & last_rank<Key>);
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
