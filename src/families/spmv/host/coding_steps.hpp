// Steps that find and apply the codings of values and of popular columns. See runtime/step.hpp.
#pragma once

#include "families/spmv/host/cluster_steps.hpp"

namespace kiln::skeleton {

KILN_FN u64 bits_at(const void* values, i64 at, bool wide) {
  return wide ? static_cast<const u64*>(values)[at] : static_cast<const u32*>(values)[at];
}

KILN_FN i64 code_of(const Codebook& book, u64 bits) {
  return first_where(book.size, [&](i64 k) { return book.dictionary[k] >= bits; });
}

/// One of `count` entries spread over all, at uneven steps that no period of a matrix can match.
KILN_FN i64 sampled_entry(i64 k, i64 count, i64 entries) {
  const i64 stride = entries / count;
  return k * stride + (stride > 1 ? scrambled(u32(k)) % stride : 0);
}

/// Some of the values that a dictionary lacks. Threads race for each slot, and any winner will do.
struct Strangers {
  static constexpr int slots = 8 * dictionary_size;
  u64 bits[slots];
  u8 is_taken[slots];
  i64 not_single;
};

struct FindStrangers {
  static constexpr const char* name = "step_FindStrangers";
  const void* values;
  i64 entries;
  i64 count;
  bool wide;
  const Codebook* book;  ///< Null once the dictionary is given up.
  Strangers* found;

  KILN_FN void operator()(i64 k) const {
    const u64 bits = bits_at(values, sampled_entry(k, count, entries), wide);
    if (wide && bit_cast<u64>(f64(f32(bit_cast<f64>(bits)))) != bits) report(&found->not_single, k);
    if (!book) return;
    const i64 code = code_of(*book, bits);
    if (code < book->size && book->dictionary[code] == bits) return;
    const u32 slot = scrambled(u32(bits) ^ scrambled(u32(bits >> 32))) % Strangers::slots;
    if (found->is_taken[slot]) return;
    found->bits[slot] = bits;
    found->is_taken[slot] = 1;
  }
};

/// Padding gets some code, which is never read.
struct EncodeValues {
  static constexpr const char* name = "step_EncodeValues";
  const void* values;
  bool wide;
  const Codebook* book;
  void* codes;

  KILN_FN void operator()(i64 e) const {
    const u64 bits = bits_at(values, e, wide);
    if (book->coding == ValueCoding::single) static_cast<f32*>(codes)[e] = f32(bit_cast<f64>(bits));
    else static_cast<u8*>(codes)[e] = u8(code_of(*book, bits));
  }
};

struct SampleColumns {
  static constexpr const char* name = "step_SampleColumns";
  Csr csr;
  i64 entries;
  i64 count;
  i32* samples;

  KILN_FN void operator()(i64 k) const {
    samples[k] = column_at(csr, sampled_entry(k, count, entries));
  }
};

struct MarkPopular {
  static constexpr const char* name = "step_MarkPopular";
  Csr csr;

  KILN_FN void operator()(i64 e) const {
    const i32 column = csr.columns[e];
    const i64 k = first_where(csr.popular_count, [&](i64 p) { return csr.popular[p] >= column; });
    if (k < csr.popular_count && csr.popular[k] == column)
      const_cast<i32*>(csr.columns)[e] = ~i32(k);
  }
};

}  // namespace kiln::skeleton
