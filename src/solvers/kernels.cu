// The solvers' GPU functions that are neither rows nor steps.
#include "solvers/arnoldi.hpp"
#include "solvers/resident/kernel.cuh"

namespace kiln::skeleton {

extern "C" __global__ void kiln_arnoldi(Arnoldi arnoldi) {
  await_earlier_work();
  arnoldi([](int count, auto f) {
    __syncthreads();
    for (int k = threadIdx.x; k < count; k += Arnoldi::threads) f(k);
    __syncthreads();
  });
}

extern "C" __global__ void __launch_bounds__(resident::threads)
    kiln_resident_cg_f32(ResidentJob job) {
  resident_cg<f32>(job);
}

extern "C" __global__ void __launch_bounds__(resident::threads)
    kiln_resident_cg_f64(ResidentJob job) {
  resident_cg<f64>(job);
}

}  // namespace kiln::skeleton
