// A map that searches a sorted vector. Each block keeps evenly spaced pivots of that vector in
// shared memory, as a binary tree in breadth-first order: the lanes of a warp then read different
// banks. Only the steps between two pivots go to global memory.
#pragma once

#include "families/search/tuning.hpp"
#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Pivot r, from 1 on, is element r * stride - 1, or the last if that lies beyond.
template <class T>
struct Staged : Gathered<T> {
  static constexpr int most_levels = tuning::search_levels(sizeof(T));

  /// All threads call.
  KILN_FN void stage() const {
    for (u32 node = 1 + threadIdx.x; node < 1U << levels(); node += blockDim.x) {
      const int depth = 31 - __clz(node);
      const u64 pivot = u64(2 * (node - (1U << depth)) + 1) << (levels() - 1 - depth);
      tree()[node] = this->data[lesser(pivot * stride(), this->size) - 1];
    }
    __syncthreads();
  }

  KILN_FN i64 place_of(T wanted, Side side) const {
    u32 node = 1;
    KILN_UNROLL
    for (int level = 0; level < most_levels; ++level) {
      if (level < levels()) node = 2 * node + precedes(tree()[node], wanted, side);
    }
    const u64 begin = lesser((node - (1U << levels())) * stride(), this->size);
    return this->place_within(begin, u32(lesser(stride() - 1, this->size - begin)), wanted, side);
  }

 private:
  KILN_FN int levels() const { return lesser(64 - __clzll(this->size), most_levels); }
  KILN_FN u64 stride() const { return (this->size >> levels()) + 1; }
  static KILN_FN T* tree() {
    __shared__ T nodes[1 << most_levels];
    return nodes;
  }
};

template <class Row>
KILN_FN void search(const Launch& given, Row row) {
  constexpr int threads = tuning::search_threads;
  constexpr i64 tile = tuning::search_tile(Row::shape);
  const Launch launch = begin_row(given, row);
  get<Row::shared_at + Row::Source::staged>(row.operands).stage();
  const int own = threadIdx.x * tuning::pack(Row::shape.widest);
  Tuple<> none;
  for (i64 start = blockIdx.x * tile; start < launch.n; start += gridDim.x * tile) {
    if (launch.aligned && start + tile <= launch.n)
      run_packs<1, threads, true>(row, start + own, launch.n, none);
    else run_packs<1, threads, false>(row, start + own, launch.n, none);
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
