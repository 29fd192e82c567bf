// The sizes of a row, from which its tiles and scratch follow. A kernel gets them from its types
// and the host from its parameters, both through `shape_from`.
#pragma once

#include "kernels/target.hpp"

namespace kiln::abi {

/// Bytes for each element, with the padding that a struct would have.
struct Shape {
  int widest = 0;  ///< Of one vector's element.
  int loaded = 0;
  int stored = 0;
  int state = 0;         ///< Of its folds; zero if it has none.
  bool gathers = false;  ///< It reads a vector or a table at places that it computes.
  bool ordered = false;  ///< A fold does not commute.
  int ends = 0;          ///< Of the outputs that have an element for each segment.
};

}  // namespace kiln::abi

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A struct so far. Adding a size appends a number of that many bytes.
struct StructSize {
  int end = 0;
  int widest = 0;

  KILN_SHARED_FN StructSize operator+(u64 bytes) const {
    return {int((divide_up(end, i64(bytes)) + 1) * bytes), greater(widest, int(bytes))};
  }
  KILN_SHARED_FN int size() const { return end == 0 ? 0 : int(divide_up(end, widest)) * widest; }
};

KILN_SHARED_FN Shape shape_from(StructSize inputs, StructSize outputs, StructSize fields,
                                bool gathers, bool ordered, StructSize ends) {
  const int widest = greater(inputs.widest, outputs.widest);
  return {widest > 0 ? widest : 4,
          inputs.size(),
          outputs.size(),
          fields.size(),
          gathers,
          ordered,
          ends.size()};
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
