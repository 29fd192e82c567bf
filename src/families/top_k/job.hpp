// The one pass of a top-k over its keys: see host/top_k.cpp.
#pragma once

#include "families/sort/key.hpp"
#include "families/top_k/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

struct TopKJob {
  const void* keys;
  void* best;    ///< For each chunk, the least rank in it,
  i64* numbers;  ///< and its number.
  i64 n;
  u64 flip;
  i32 chunk;
  i32 threads;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
