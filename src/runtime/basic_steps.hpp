// Steps on plain arrays. See step.hpp.
#pragma once

#include "kernels/target.hpp"

namespace kiln::skeleton {

struct Fill {
  static constexpr const char* name = "step_Fill";
  void* to;
  u64 bits;
  int bytes;

  KILN_FN void operator()(i64 i) const {
    if (bytes == 8) static_cast<u64*>(to)[i] = bits;
    else if (bytes == 4) static_cast<u32*>(to)[i] = u32(bits);
    else static_cast<u16*>(to)[i] = u16(bits);
  }
};

struct Count {
  static constexpr const char* name = "step_Count";
  i64* to;

  KILN_FN void operator()(i64 i) const { to[i] = i; }
};

/// to[i] = from[order[i]], for elements of 4 or 8 bytes. Without an order it copies, as a
/// kernel that may overlap its neighbours.
struct Permute {
  static constexpr const char* name = "step_Permute";
  void* to;
  const void* from;
  const i64* order;
  bool wide;

  KILN_FN void operator()(i64 i) const {
    const i64 source = order ? order[i] : i;
    if (wide) static_cast<u64*>(to)[i] = static_cast<const u64*>(from)[source];
    else static_cast<u32*>(to)[i] = static_cast<const u32*>(from)[source];
  }
};

/// to[places[i]] += from[i], for floats of 4 or 8 bytes. No place comes twice.
struct AddAt {
  static constexpr const char* name = "step_AddAt";
  void* to;
  const void* from;
  const i64* places;
  bool wide;

  KILN_FN void operator()(i64 i) const {
    if (wide) static_cast<f64*>(to)[places[i]] += static_cast<const f64*>(from)[i];
    else static_cast<f32*>(to)[places[i]] += static_cast<const f32*>(from)[i];
  }
};

struct RaiseIfSet {
  static constexpr const char* name = "step_RaiseIfSet";
  const u32* word;
  volatile u32* fault;

  KILN_FN void operator()(i64 /*i*/) const {
    if (*word != 0) *fault = 1;
  }
};

}  // namespace kiln::skeleton
