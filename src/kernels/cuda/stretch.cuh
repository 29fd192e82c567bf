// Reads one warp's stretch of a scan or select tile, which then waits in shared memory.
//
// Those kernels stall on their predecessors, so they need many bytes in flight. A single input can
// be copied straight to shared memory, which costs no registers.
#pragma once

#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row, int Count, int Width>
struct Stretch {
  using In = typename Row::In;
  static constexpr int width = Width;
  static constexpr int step = 32 * Width;
  static constexpr int size = Count * step;
#if __CUDA_ARCH__ >= 800
  static constexpr bool can_copy = In::size == 1 && sizeof(In) * Width == 16;
#else
  static constexpr bool can_copy = false;
#endif

  /// Calls f(offset, inputs) for each of this lane's packs in turn. `offset` counts from `start`.
  template <bool Whole, class F>
  static KILN_FN void each_pack(const Row& row, i64 start, i64 n, F f) {
    using P = Packs<Row, Width, Whole>;
    constexpr int batch = Whole ? lesser(Count, 4) : 1;
    const int own = lane_id() * Width;
    _Pragma("unroll 1")
    for (int first = 0; first < Count; first += batch) {
      typename P::In in[batch] = {};
      KILN_UNROLL
      for (int p = 0; p < batch; ++p) {
        if (first + p < Count) P::load(row, start + own + (first + p) * step, n, in[p]);
      }
      KILN_UNROLL
      for (int p = 0; p < batch; ++p) {
        if (first + p < Count) f(own + (first + p) * step, in[p]);
      }
    }
  }

  /// Copies this lane's packs of a whole stretch.
  static KILN_FN void copy(const Row& row, i64 start, void* shared) {
    const u32 to = u32(__cvta_generic_to_shared(shared)) + lane_id() * 16;
    const auto* from = get<0>(row.operands) + start + lane_id() * Width;
    KILN_UNROLL
    for (int p = 0; p < Count; ++p) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + p * 32 * 16),
                   "l"(from + p * step)
                   : "memory");
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
