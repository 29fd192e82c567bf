// What the kernels of this family receive. Their vectors all have the kernel's own type.
#pragma once

#include "families/blocks/tuning.hpp"
#include "families/spmv/layout.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Y = A X, in row-major blocks. A GPU cuts the columns into panels, and takes each on its own.
struct SpmmJob {
  Matrix matrix;
  const void* x;
  void* y;
  void* pieces;  ///< Two rows for each tile, if the matrix has split rows.
  i32 columns;
  i32 panels;
  i32 lanes;       ///< The threads that span a panel.
  i32 team;        ///< The threads on a row outside the tiles: a multiple of those.
  i32 capacity;    ///< The entries that a block decodes at once.
  i32 rows_shift;  ///< The logarithm of its rows of HLL,
  i32 line;        ///< and the room for each among those entries.
  i32 staged;      ///< The most rows of X that a block stages.
  i32 threads;
  bool has_tiles;  ///< It runs by the tiles of the CSR, which may split rows.
};

/// Vectors of n elements.
struct VectorBlock {
  const void* data;
  i64 n;
  i64 stride;
  const i32* live;  ///< If set: how many of them take part, at most `count`. None is no work.
  i32 count;

  KILN_FN int live_count() const { return live ? *live : count; }
  template <class T>
  KILN_FN const T* vector(i64 k) const {
    return static_cast<const T*>(data) + k * stride;
  }
};

/// The dot of each vector with w, summed in f64.
struct DotsJob {
  VectorBlock block;
  const void* w;
  void* h;
  /// Or, in place of h: those dots, and from place `count` on the dots with the last live vector.
  f64* pairs;
  f64* partials;
  u32* counters;  ///< One for each group of vectors.
  i32 threads;

  template <class T>
  KILN_FN void store(int k, bool is_second, f64 sum) const {
    if (pairs) pairs[is_second ? block.count + k : k] = sum;
    else if (!is_second) static_cast<T*>(h)[k] = T(sum);
  }
};

/// out = base + alpha * (h[0] * vector 0 + ...).
struct CombinationJob {
  VectorBlock block;
  const void* h;
  const void* alpha_on_device;
  f64 alpha;
  const void* base;     ///< Null for zeros.
  void* out;            ///< Null for the vector that follows the live ones.
  void* copy;           ///< If set, it gets the result too,
  const void* factors;  ///< times these, if they are set.
  i32 threads;

  template <class T>
  KILN_FN T factor() const {
    return alpha_on_device ? *static_cast<const T*>(alpha_on_device) : T(alpha);
  }
  template <class T>
  KILN_FN T* target(int live) const {
    return out ? static_cast<T*>(out) : const_cast<T*>(block.vector<T>(live));
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
