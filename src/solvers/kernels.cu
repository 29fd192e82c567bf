// The solvers' GPU functions that are neither rows nor steps.
#include "solvers/arnoldi.hpp"
#include "solvers/preconditioners/sweeps.cuh"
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

#define KILN_SWEEP(name, Step)                                         \
  extern "C" __global__ void __launch_bounds__(SweepSchedule::threads) \
      kiln_sweep_##name(Step step, SweepSchedule schedule) {           \
    sweep(step, schedule);                                             \
  }
KILN_SWEEP(FindDepths, FindDepths)
KILN_SWEEP(FactorRow, FactorRow)
KILN_SWEEP(Substitute_f32, Substitute<f32>)
KILN_SWEEP(Substitute_f64, Substitute<f64>)

}  // namespace kiln::skeleton
