// A `Window`, as steps see it.
#pragma once

#include "algebra/sparse_rows.hpp"

namespace kiln::skeleton {

/// Translates between the places of a window and the indices of the whole vector.
struct Numbering {
  const i64* ghosts;
  i64 ghost_count;
  i64 below;  ///< The ghosts that come before the rank's own indices.
  i64 first;  ///< The first of its own,
  i64 count;  ///< and their number.

  KILN_FN bool is_own(i64 place) const { return u64(place - below) < u64(count); }
  KILN_FN bool owns_index(i64 index) const { return u64(index - first) < u64(count); }

  KILN_FN i64 place_of_ghost(i64 ghost) const { return ghost < below ? ghost : ghost + count; }
  KILN_FN i64 ghost_at(i64 place) const { return place < below ? place : place - count; }

  KILN_FN i64 index_at(i64 place) const {
    return is_own(place) ? first + (place - below) : ghosts[ghost_at(place)];
  }
  /// It is -1 if the window does not have that index.
  KILN_FN i64 place_of(i64 index) const {
    if (owns_index(index)) return below + (index - first);
    const i64 ghost = first_where(ghost_count, [&](i64 k) { return ghosts[k] >= index; });
    return ghost < ghost_count && ghosts[ghost] == index ? place_of_ghost(ghost) : -1;
  }
};

}  // namespace kiln::skeleton
