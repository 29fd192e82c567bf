// The steps around a sort. See runtime/step.hpp.
#pragma once

#include "families/sort/ranking.hpp"

namespace kiln::skeleton {

/// Copies whichever arrays `to` has. Without values to copy, each key takes its index.
struct MoveRecords {
  static constexpr const char* name = "step_MoveRecords";
  Records from;
  Records to;
  const i64* length;
  int key_bytes;
  int from_value_bytes;
  int to_value_bytes;

  KILN_FN void operator()(i64 i) const {
    if (length && i >= *length) return;
    const u64 key = to.keys ? word_at(from.keys, key_bytes, i) : 0;
    const u64 value = to.values && from.values ? word_at(from.values, from_value_bytes, i) : i;
    if (to.keys) set_word(to.keys, key_bytes, i, key);
    if (to.values) set_word(to.values, to_value_bytes, i, value);
  }
};

/// As many fields of a key as fit 64 bits, the most significant first.
struct FieldGroup {
  const void* keys[8];
  KeyOrder orders[8];
  int count;

  KILN_FN u64 rank(i64 i) const {
    u64 word = 0;
    KILN_UNROLL
    for (int f = 0; f < 8; ++f) {
      if (f == count) break;
      const KeyOrder& order = orders[f];
      const u64 mask = ~u64(0) >> (64 - 8 * order.bytes);
      const u64 rank = Ranking<u64>(order).rank(word_at(keys[f], order.bytes, i));
      word = word * (mask + 1) + (rank & mask);
    }
    return word;
  }
};

/// Joins the ranks of some fields into one word for each record. Indices count within rows of
/// `width`, if that is not zero.
struct JoinFields {
  static constexpr const char* name = "step_JoinFields";
  FieldGroup fields;
  void* words;
  i64* indices;  ///< If set: the records' order so far, unless this step `starts` it.
  const i64* length;
  i64 width;
  int word_bytes;
  bool starts;

  KILN_FN void operator()(i64 i) const {
    if (length && i >= *length) return;
    const i64 origin = indices && width > 0 ? i - i % width : 0;
    if (indices && starts) indices[i] = i - origin;
    set_word(words, word_bytes, i, fields.rank(starts ? i : origin + indices[i]));
  }
};

/// Gathers by the indices of a sort. An index of -1 gives `missing`.
struct GatherSorted {
  static constexpr const char* name = "step_GatherSorted";
  const void* from;
  void* to;
  const i64* indices;
  const i64* length;
  i64 n;
  i64 width;    ///< If not zero, the indices count within rows of `from` that have this width,
  i64 per_row;  ///< and each row has so many.
  u64 missing;
  int bytes;

  KILN_FN void operator()(i64 i) const {
    if (length && i >= *length) return;
    const i64 source = indices[i] + (width > 0 ? i / per_row * width : 0);
    set_word(to, bytes, i, indices[i] >= 0 && source < n ? word_at(from, bytes, source) : missing);
  }
};

/// Flags each record that differs from the one before in this field. Unless the step `starts`,
/// earlier flags stay. A NaN differs from everything.
struct FlagChanges {
  static constexpr const char* name = "step_FlagChanges";
  const void* keys;
  KeyOrder order;
  u8* flags;
  const i64* length;
  bool starts;

  KILN_FN void operator()(i64 i) const {
    if (length && i >= *length) return;
    const Ranking<u64> ranking(order);
    const u64 key = word_at(keys, order.bytes, i);
    flags[i] = i == 0 || (!starts && flags[i]) || ranking.is_nan(key) ||
               ranking.rank(key) != ranking.rank(word_at(keys, order.bytes, i - 1));
  }
};

}  // namespace kiln::skeleton
