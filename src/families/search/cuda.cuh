// A map that searches a sorted vector. Each block keeps evenly spaced pivots of that vector in
// shared memory, as a binary tree in breadth-first order (Eytzinger's layout): the lanes of a warp
// then read different banks. Only the steps between two pivots go to global memory.
#pragma once

#include "families/search/tuning.hpp"
#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Pivot r, from 1 on, is element r * stride - 1, or the last if that lies beyond. The tree fills
/// the launch's shared memory.
template <class T>
struct Staged : Gathered<T> {
  /// All threads call.
  KILN_FN void stage() const {
    for (u32 node = 1 + threadIdx.x; node < leaves() && this->size > 0; node += blockDim.x) {
      const int depth = 31 - __clz(node);
      const u64 pivot = u64(2 * (node - (1U << depth)) + 1) << (levels() - 1 - depth);
      tree()[node] = this->data[lesser(pivot * stride(), this->size) - 1];
    }
    __syncthreads();
  }

  KILN_FN i64 place_of(T wanted, Side side) const {
    if (this->size == 0) return 0;
    u32 node = 1;
    _Pragma("unroll 5")
    for (int level = 0; level < levels(); ++level)
      node = 2 * node + precedes(tree()[node], wanted, side);
    // The gap between two pivots; the last one has no pivot at its end.
    const u64 begin = lesser((node - leaves()) * stride(), this->size);
    const T* first = this->data + begin;
    u32 count = u32(lesser(stride() - (node != 2 * leaves() - 1), this->size - begin));
    if (blockDim.x == tuning::short_search_threads)
      return after_predecessors(first, count, wanted, side) - this->data;
    while (count > 0) {
      const u32 half = count / 2;
      const bool is_after = precedes(first[half], wanted, side);
      first += is_after ? half + 1 : 0;
      count = is_after ? count - half - 1 : half;
    }
    return first - this->data;
  }

 private:
  /// A few searches wait for each load, so each step loads several keys at once.
  static KILN_FN const T* after_predecessors(const T* first, u32 count, T wanted, Side side) {
    constexpr u32 ways = tuning::short_search_ways;
    while (count > 0) {
      const u32 part = count / ways + 1;
      T keys[ways - 1];
      KILN_UNROLL
      for (u32 k = 1; k < ways; ++k) keys[k - 1] = first[lesser(k * part, count) - 1];
      u32 passed = 0;
      KILN_UNROLL
      for (const T key : keys) passed += precedes(key, wanted, side) ? part : 0;
      passed = lesser(passed, count);
      first += passed;
      count = lesser(count - passed, part - 1);
    }
    return first;
  }

  static KILN_FN T* tree() { return &dynamic_shared<T>(); }
  static KILN_FN u32 leaves() {
    u32 bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    return bytes / sizeof(T);
  }
  static KILN_FN int levels() { return 31 - __clz(leaves()); }
  KILN_FN u64 stride() const { return (this->size + leaves() - 1) >> levels(); }
};

/// With `Launch::grain`, each thread takes one element at a time.
template <class Row>
KILN_FN void search(const Launch& given, Row row) {
  constexpr int threads = tuning::search_threads;
  constexpr i64 tile = tuning::search_tile(Row::shape);
  const Launch launch = begin_row(given, row);
  get<Row::shared_at + Row::Source::staged>(row.operands).stage();
  const int own = threadIdx.x * tuning::pack(Row::shape.widest);
  const i64 packed = launch.aligned && !launch.grain ? launch.n / tile * tile : 0;
  Tuple<> none;
  for (i64 start = blockIdx.x * tile; start < packed; start += gridDim.x * tile)
    run_packs<1, threads, true>(row, start + own, launch.n, none);
  for (i64 i = packed + blockIdx.x * blockDim.x + threadIdx.x; i < launch.n;
       i += gridDim.x * blockDim.x)
    store_one(row, i, row.element(i, row.inputs(i)).values);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
