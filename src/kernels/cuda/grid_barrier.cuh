// A barrier for the blocks of a cooperative launch.
#pragma once

#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

class GridBarrier {
 public:
  KILN_FN explicit GridBarrier(BarrierCounts& counts) : counts_(counts) {}

  /// Afterwards every block sees what every other wrote before. All threads call.
  KILN_FN void meet() {
    arrivals_ += gridDim.x;
    __syncthreads();
    if (threadIdx.x == 0) {
      u32* counter = &counts_.arrivals;
      asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
      for (u32 seen = 0; seen < arrivals_;)
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
    }
    __syncthreads();
  }

  /// The counts are zero again once every block has left. Gives true to one thread of the last.
  KILN_FN bool leave() const {
    const bool is_last = threadIdx.x == 0 && arrives_last(&counts_.departures, gridDim.x);
    if (is_last) counts_.arrivals = 0;
    return is_last;
  }

 private:
  BarrierCounts& counts_;
  u32 arrivals_ = 0;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
