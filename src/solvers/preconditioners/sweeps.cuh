// A sweep in one launch, without barriers between its depths: the synchronisation-free triangular
// solve of Liu, Li, Hogg, Duff and Vinter (2016). Warps take rows from a counter, in an order in
// which every row comes after those that it needs. So a row waits only for rows that a running warp
// already has, and all get done.
#pragma once

#include "kernels/cuda/block.cuh"
#include "solvers/preconditioners/sweeps.hpp"

namespace kiln::skeleton {

KILN_FN bool has_finished(const u32* flag) {
  u32 value;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value != 0;
}

KILN_FN void finish(u32* flag) {
  asm volatile("st.release.gpu.global.u32 [%0], 1;" ::"l"(flag) : "memory");
}

template <class Step>
KILN_FN void sweep(const Step& step, SweepSchedule schedule) {
  await_earlier_work();
  const Triangle& a = step.a;
  for (;;) {
    const u32 taken = lane_id() == 0 ? atomicAdd(schedule.is_done + a.rows, 1) : 0;
    const i64 first = 32 * i64(from_lane(taken, 0));
    if (first >= a.rows) return;
    const i64 k = first + lane_id();
    bool is_waiting = k < a.rows;
    const i64 i = !is_waiting ? 0 : schedule.order ? schedule.order[k] : a.in_turn(k);
    EntryRange needed = a.side(i);
    // No thread spins alone, since it may need a row of its own warp.
    while (__any_sync(all_lanes, is_waiting)) {
      if (!is_waiting) continue;
      while (needed.size() > 0 && has_finished(schedule.is_done + a.columns[needed.begin]))
        ++needed.begin;
      if (needed.size() > 0) continue;
      step(i);
      finish(schedule.is_done + i);
      is_waiting = false;
    }
  }
}

}  // namespace kiln::skeleton
