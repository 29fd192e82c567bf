// The operands that all elements of a launch share, as runtime/operands.cpp packs them.
#pragma once

#include "kernels/target.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A value passed with the launch, or left on the device by earlier work.
template <class T>
struct Scalar {
  const Stored<T>* on_device;
  Stored<T> value;

  KILN_FN operator T() const { return value; }
};

/// A number or an address that is always passed with the launch, and so takes no register.
template <class T>
struct alignas(8) Immediate {
  T value;

  KILN_FN operator T() const { return value; }
};

/// `index / divisor` without a division (Granlund and Montgomery). The index is not negative.
template <class Index>
KILN_FN Index quotient(Index index, u64 multiplier, u64 shift) {
#ifdef __CUDACC__
  if constexpr (sizeof(Index) == 4) return Index(__umulhi(index, u32(multiplier)) >> u32(shift));
  else return Index(__umul64hi(index, multiplier) >> shift);
#else
  return Index(__uint128_t(u64(index)) * multiplier >> 8 * sizeof(Index) >> shift);
#endif
}

/// As in NumPy, a negative index counts from the end.
template <class Index>
KILN_FN Index checked_index(i64 index, Index size, volatile u32* fault) {
  const i64 place = index < 0 ? index + size : index;
  if (__builtin_expect(u64(place) < u64(size), 1)) return Index(place);
  *fault = 1;
  return 0;
}

/// A scalar that the caller may leave out.
template <class T>
struct Optional {
  const Stored<T>* on_device;
  Stored<T> value;

  KILN_FN T value_or(T missing) const {
    return u64(on_device) == absent_address ? missing : T(on_device ? *on_device : value);
  }
};

enum class Side : bool { left, right };

/// Whether `held` stands before the place of `wanted`. NaNs go last, as in a sort.
template <class T>
KILN_FN bool precedes(T held, T wanted, Side side) {
  if (side == Side::right) return (held <= wanted) | (wanted != wanted);
  return !(held >= wanted) & (held == held);
}

/// A vector that is read as x[k].
template <class T>
struct Gathered {
  const Stored<T>* data;
  u64 size;
  volatile u32* fault;

  template <class Index>
  KILN_FN T operator[](Index k) const {
    if (__builtin_expect(!lacks(k), 1)) return data[k];
    *fault = 1;
    return T{};
  }

  /// The parts of that, for a value that is computed before it is known to be needed.
  template <class Index>
  KILN_FN bool lacks(Index k) const {
    return u64(i64(k)) >= size;
  }
  template <class Index>
  KILN_FN T peek(Index k) const {
    return lacks(k) ? T{} : T(data[k]);
  }
  KILN_FN void report(bool out_of_range) const {
    if (out_of_range) *fault = 1;
  }

  /// Where `wanted` belongs, if the vector is sorted.
  KILN_FN i64 place_of(T wanted, Side side) const {
    if (size == 0) return 0;
    const T* first = data;
    for (u64 count = size, half = 0; count > 1; count -= half) {
      half = count / 2;
#ifndef __CUDACC__
      __builtin_prefetch(first + half / 2);
      __builtin_prefetch(first + half + half / 2);
#endif
      first += half * precedes(first[half - 1], wanted, side);
    }
    return first - data + precedes(*first, wanted, side);
  }
};

template <class Operand>
constexpr bool is_scalar = false;
template <class T>
constexpr bool is_scalar<Scalar<T>> = true;

template <class Operand>
constexpr bool is_immediate = false;
template <class T>
constexpr bool is_immediate<Immediate<T>> = true;

template <class Operand>
KILN_FN void fetch([[maybe_unused]] Operand& operand) {
  if constexpr (is_scalar<Operand>) {
    if (operand.on_device) operand.value = *operand.on_device;
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
