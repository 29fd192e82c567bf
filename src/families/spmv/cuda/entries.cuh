// Reading a matrix's arrays on a GPU, each entry once for each product.
#pragma once

#include "families/spmv/access.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A matrix's structure never changes, so a product may read it while earlier work still runs. It
/// calls this before it touches anything else.
template <class Row>
KILN_FN void await_operands(Row& row) {
  await_earlier_work();
  row.resolve();
}

template <class T>
using Widened = Choose<(sizeof(T) < 4), u32, T>;

/// What L2 should do with the entries. Unless they all fit, they are the first to leave: saying so
/// in a policy makes a mesh's product up to a tenth faster than `load_once` does.
KILN_FN u64 l2_policy([[maybe_unused]] bool fits) {
  u64 policy = 0;
#if __CUDA_ARCH__ >= 800
  if (fits) asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(policy));
  else asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
#endif
  return policy;
}

/// Loads what a product reads once. Narrow numbers come back widened: ptxas would wait for each, to
/// pack them into one register.
template <class T>
KILN_FN Widened<T> stream(const T* from, [[maybe_unused]] u64 policy = l2_policy(false)) {
#if __CUDA_ARCH__ >= 800
#define KILN_LOAD(type, kind)                                                    \
  asm volatile("ld.global.L1::evict_first.L2::cache_hint." type " %0, [%1], %2;" \
               : "=" kind(bits)                                                  \
               : "l"(from), "l"(policy))
  Bits<T> bits;
  if constexpr (sizeof(T) == 1) KILN_LOAD("u8", "r");
  else if constexpr (sizeof(T) == 2) KILN_LOAD("u16", "r");
  else if constexpr (sizeof(T) == 4) KILN_LOAD("b32", "r");
  else KILN_LOAD("b64", "l");
#undef KILN_LOAD
  return bit_cast<Widened<T>>(bits);
#else
  return load_once(from);
#endif
}

/// An array of values, and its coding as it is now.
struct Values {
  const u8* data;
  const Codebook* book;
  ValueCoding coding;
  u64 policy;

  KILN_FN Values(const void* values, const Codebook* book, bool fits_l2 = false)
      : data(static_cast<const u8*>(values)),
        book(book),
        coding(!values ? ValueCoding::ones
               : book  ? book->coding
                       : ValueCoding::plain),
        policy(l2_policy(fits_l2)) {}

  template <class T>
  KILN_FN T look_up(u32 code) const {
    return *reinterpret_cast<const T*>(book->dictionary + code);
  }
};

/// Place k holds what lies `offset(k)` after `at.data` if `present(k)`, and else `filler`.
template <class Stored, int Count, class Present, class Offset>
KILN_FN void load_some(Values at, Widened<Stored> (&held)[Count], int filler, Present present,
                       Offset offset) {
  KILN_UNROLL
  for (int k = 0; k < Count; ++k)
    held[k] = present(k) ? stream(reinterpret_cast<const Stored*>(at.data) + offset(k), at.policy)
                         : filler;
}

/// A position among values of any coding. Those that are not present load as a finite number.
template <class T>
class Factors {
 public:
  using Held = T;

  KILN_FN Factors(Values values, i64 first) : values_(values) { advance(first); }

  template <class Count>
  KILN_FN void advance(Count count) {
    const ValueCoding coding = values_.coding;
    values_.data += count * (coding == ValueCoding::plain    ? int(sizeof(T))
                             : coding == ValueCoding::single ? 4
                                                             : 1);
  }

  template <bool HasDictionary = true, int Count, class Present, class Offset>
  KILN_FN void load(T (&held)[Count], Present present, Offset offset) const {
    if (values_.coding == ValueCoding::plain) {
      load_some<T>(values_, held, 0, present, offset);
    } else if (HasDictionary && values_.coding == ValueCoding::dictionary) {
      u32 codes[Count];
      load_some<u8>(values_, codes, dictionary_size, present, offset);
      KILN_UNROLL
      for (int k = 0; k < Count; ++k) held[k] = values_.look_up<T>(codes[k]);
    } else if (sizeof(T) == 8 && values_.coding == ValueCoding::single) {
      f32 singles[Count];
      load_some<f32>(values_, singles, 0, present, offset);
      KILN_UNROLL
      for (int k = 0; k < Count; ++k) held[k] = singles[k];
    } else {
      KILN_UNROLL
      for (T& factor : held) factor = 1;
    }
  }
  KILN_FN T factor(T held) const { return held; }

 private:
  Values values_;
};

/// The same among codes of a dictionary. They are looked up last, so more fit the registers.
template <class T>
class Codes {
 public:
  using Held = u32;

  KILN_FN Codes(Values values, i64 first) : values_(values) { values_.data += first; }
  KILN_FN void advance(int count) { values_.data += count; }

  template <bool, int Count, class Present, class Offset>
  KILN_FN void load(u32 (&held)[Count], Present present, Offset offset) const {
    load_some<u8>(values_, held, dictionary_size, present, offset);
  }
  KILN_FN T factor(u32 code) const { return values_.look_up<T>(code); }

 private:
  Values values_;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
