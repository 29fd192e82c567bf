// The steps of window.cpp.
#pragma once

#include "ranks/numbering.hpp"

namespace kiln::skeleton {

/// to[k] = from[places[k]] for items of one byte or of whole words, or else to[places[k]] =
/// from[k].
struct MoveItems {
  static constexpr const char* name = "step_MoveItems";
  void* to;
  const void* from;
  const i64* places;
  int bytes;
  bool gathers;

  KILN_FN void operator()(i64 k) const {
    u8* target = static_cast<u8*>(to) + (gathers ? k : places[k]) * bytes;
    const u8* source = static_cast<const u8*>(from) + (gathers ? places[k] : k) * bytes;
    if (bytes == 1) *target = *source;
    else
      for (int b = 0; b < bytes; b += 4) __builtin_memcpy(target + b, source + b, 4);
  }
};

struct FoldCounts {
  static constexpr const char* name = "step_FoldCounts";
  u32* to;
  const u32* from;
  const i64* places;
  bool adds;  ///< Or else it keeps the greater.

  KILN_FN void operator()(i64 k) const {
    u32& count = to[places[k]];
    count = adds ? count + from[k] : greater(count, from[k]);
  }
};

struct MapPlaces {
  static constexpr const char* name = "step_MapPlaces";
  Numbering from, to;
  i32* map;

  KILN_FN void operator()(i64 place) const { map[place] = i32(to.place_of(from.index_at(place))); }
};

struct LookUpPlaces {
  static constexpr const char* name = "step_LookUpPlaces";
  const i32* places;
  const i32* map;
  i32* to;

  KILN_FN void operator()(i64 k) const { to[k] = places[k] < 0 ? -1 : map[places[k]]; }
};

}  // namespace kiln::skeleton
