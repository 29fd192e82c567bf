// Reads one warp's stretch of a scan or select tile, which then waits in shared memory.
//
// Those kernels stall on their predecessors, so they need many bytes in flight. A single input can
// be copied straight to shared memory, which costs no registers.
//
// A `Whole` stretch has `Count` aligned packs for each lane, and ends before n. Any other has
// `Launch::grain` packs, and checks each element.
#pragma once

#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row, int Count, int Width>
struct Stretch {
  using In = typename Row::In;
  static constexpr int width = Width;
  static constexpr int step = 32 * Width;
#if __CUDA_ARCH__ >= 800
  static constexpr bool can_copy = In::size == 1 && sizeof(In) >= 4 && sizeof(In) * Width == 16;
#else
  static constexpr bool can_copy = false;
#endif

  const Launch& launch;
  const Row& row;
  i64 start;

  /// Stretch `number` of the launch.
  KILN_FN Stretch(const Launch& launch, const Row& row, i64 number)
      : launch(launch), row(row), start(number * (launch.grain * step)) {}

  KILN_FN bool is_whole() const {
    return launch.aligned && launch.grain == Count && start + Count * step <= launch.n;
  }
  template <bool Whole>
  KILN_FN int packs() const {
    return Whole ? Count : launch.grain;
  }
  template <bool Whole>
  KILN_FN bool has(int offset) const {
    return Whole || offset < left();
  }

  /// Calls f(offset, inputs) for each of this lane's packs in turn. `offset` counts from `start`.
  template <bool Whole, class F>
  KILN_FN void each_pack(F f) const {
    using P = Packs<Row, Width, Whole>;
    constexpr int batch = Whole ? lesser(Count, 4) : 1;
    const int own = lane_id() * Width;
    _Pragma("unroll 1")
    for (int first = 0; first < packs<Whole>(); first += batch) {
      typename P::In in[batch] = {};
      KILN_UNROLL
      for (int p = 0; p < batch; ++p) {
        if (first + p < Count) P::load(row, start + own + (first + p) * step, launch.n, in[p]);
      }
      KILN_UNROLL
      for (int p = 0; p < batch; ++p) {
        if (first + p < Count) f(own + (first + p) * step, in[p]);
      }
    }
  }

  /// Copies the stretch, with all loads in flight at once. All lanes call.
  template <bool Whole>
  KILN_FN void copy(void* shared) const {
    auto* to = static_cast<In*>(shared);
    const auto* from = reinterpret_cast<const In*>(get<0>(row.operands)) + start;
    const auto copy_pack = [&](int k) {
      copy_to_shared(reinterpret_cast<Words<4>*>(to + k),
                     reinterpret_cast<const Words<4>*>(from + k));
    };
    if constexpr (Whole) {
      KILN_UNROLL
      for (int p = 0; p < Count; ++p) copy_pack(lane_id() * Width + p * step);
    } else {
      const int packed = launch.aligned ? left() & -Width : 0;
      _Pragma("unroll 1")
      for (int k = lane_id() * Width; k < packed; k += step) copy_pack(k);
      _Pragma("unroll 1")
      for (int k = packed + lane_id(); k < left(); k += 32) copy_to_shared(to + k, from + k);
    }
    await_copies();
  }

 private:
  KILN_FN int left() const {
    return int(lesser(greater(launch.n - start, i64(0)), i64(launch.grain * step)));
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
