// The steps around a sort within segments. See runtime/step.hpp.
#pragma once

#include "families/segmented_sort/job.hpp"

namespace kiln::skeleton {

/// Lists the keys of some chunks of each row, with their indices. Past the row's end stands the key
/// that sorts last, with the index -1.
struct ListChunks {
  static constexpr const char* name = "step_ListChunks";
  Segmenting segments;
  KeyOrder order;
  const void* keys;
  const i64* chunks;
  i64 chunks_in_row;
  int chunk;
  Records to;

  KILN_FN void operator()(i64 i) const {
    const i64 listed = i / chunk;
    const i64 column = chunks[listed] * chunk + i % chunk;
    const i64 row = listed / chunks_in_row;
    const bool exists = column < segments[1];
    set_word(to.keys, order.bytes, i,
             exists ? word_at(keys, order.bytes, row * segments.width + column) : last_key(order));
    static_cast<i64*>(to.values)[i] = exists ? column : -1;
  }
};

/// From the indices of whole sorted segments, takes the first k of each, and -1 for any that it
/// lacks.
struct TakeFirst {
  static constexpr const char* name = "step_TakeFirst";
  Segmenting segments;
  const i64* from;
  i64* to;
  i64 k;

  KILN_FN void operator()(i64 i) const {
    const i64 at = segments[i / k] + i % k;
    to[i] = 0 <= at && at < lesser(segments[i / k + 1], segments.n) ? from[at] : -1;
  }
};

}  // namespace kiln::skeleton
