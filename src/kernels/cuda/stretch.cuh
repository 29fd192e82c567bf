// Reads one warp's stretch of a scan or select tile, whose results then wait in shared memory.
//
// Those kernels stall on their predecessors, so they need many bytes in flight. If a row's inputs
// are the size of its results, all of them are copied straight into the place of the results, which
// costs no registers.
#pragma once

#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row, int Count>
struct Stretch {
  using In = typename Row::In;
  using Out = typename Row::Out;
  static constexpr int width = tuning::pack(Row::widest);
  static constexpr int step = 32 * width;
  static constexpr int size = Count * step;

  /// Calls f(offset, inputs) for each of this lane's packs in turn. `offset` counts from `start`.
  /// f may overwrite `staged` up to the end of the warp's current step.
  template <bool Whole, class F>
  static KILN_FN void each_pack(const Row& row, i64 start, i64 n, Out* staged, F f) {
    const int own = lane_id() * width;
#if __CUDA_ARCH__ >= 800
    if constexpr (Whole && Row::loaded == Row::widest && sizeof(In) == sizeof(Out) &&
                  sizeof(In) * width == 16) {
      if (copy_in(row, start + own, staged + own)) {
        _Pragma("unroll 4")
        for (int offset = own; offset < own + size; offset += step) {
          const auto in = load_pack<width>(reinterpret_cast<const In*>(staged + offset));
          __syncwarp();
          f(offset, in.lanes);
        }
        return;
      }
    }
#endif
    using P = Packs<Row, width, Whole>;
    constexpr int batch = Whole ? lesser(Count, 4) : 1;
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

 private:
  /// False if the bytes of an element come from more than one vector.
  static KILN_FN bool copy_in(const Row& row, i64 first, Out* to) {
    int inputs = 0;
    const char* from = nullptr;
    row.each_input([&](auto* data, auto) {
      ++inputs;
      from = reinterpret_cast<const char*>(data + first);
    });
    if (inputs != 1) return false;
    const u32 address = u32(__cvta_generic_to_shared(to));
    KILN_UNROLL
    for (int p = 0; p < Count; ++p) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address + p * 512),
                   "l"(from + p * 512)
                   : "memory");
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
    return true;
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
