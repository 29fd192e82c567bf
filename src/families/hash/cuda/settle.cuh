// Runs the phases of repeats.hpp at the end of an insert's last launch, so that a batch without
// repeats pays for no further one.
//
// `HashCounts::blocks` counts the blocks that have started, and those that have finished inserting.
// A block that finishes stays to help if the log is not empty and all blocks have started, as the
// last one always finds them to have. Helpers draw tickets for pieces of work in order, so none
// ever waits for a block that is not running.
#pragma once

#include "families/hash/cuda/memory.cuh"
#include "families/hash/repeats.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

constexpr u64 one_started = u64(1) << 32;

KILN_FN void count_started(const HashJob& job) {
  if (job.repeats.log && threadIdx.x == 0) Atomics::add(&job.table.counts->blocks, one_started);
}

/// One thread calls. Gives the length of the log if its block is to help, and else 0.
KILN_FN u32 count_finished(const HashJob& job) {
  HashCounts& counts = *job.table.counts;
  u32* length = &job.repeats.progress->length;
  const u64 before = Atomics::add(&counts.blocks, u64(1));
  const bool is_last = u32(before) + 1 == gridDim.x;
  if (is_last) Atomics::store(&counts.blocks, u64(0));
  if (before / one_started != has_repeats / one_started + gridDim.x) return 0;
  Atomics::fence();
  if (is_last) Atomics::store(length, atomicExch(&counts.repeats, 0));
  while (Atomics::load(length) == 0) __nanosleep(100);
  return Atomics::load(length);
}

/// Out of line, to leave the insert its registers.
template <class Table>
__device__ __noinline__ void help_settle(const HashJob job, u32 logged) {
  using Work = Settling<Table, Atomics>;
  constexpr u32 piece = tuning::settled_at_once;
  __shared__ u32 ticket;
  const Work work(job, logged);
  HashRepeats::Progress& progress = *job.repeats.progress;
  for (u32 phase = 0, first_ticket = 0;;) {
    if (threadIdx.x == 0) ticket = Atomics::add(&progress.tickets, 1U);
    __syncthreads();
    for (; phase < Work::phases; ++phase) {
      const u32 tickets = u32(divide_up(work.items(phase), piece));
      if (ticket < first_ticket + tickets) break;
      first_ticket += tickets;
    }
    if (phase == Work::phases) return;
    const u32 start = (ticket - first_ticket) * piece;
    if (threadIdx.x == 0) {
      while (Atomics::load(&progress.finished) < first_ticket) __nanosleep(100);
      Atomics::fence();
    }
    __syncthreads();
    const u32 end = lesser(start + piece, work.items(phase));
    for (u32 item = start + threadIdx.x; item < end; item += blockDim.x) work.run(phase, item);
    __syncthreads();
    if (threadIdx.x != 0) continue;
    Atomics::fence();
    Atomics::add(&progress.finished, 1U);
  }
}

/// All threads call, once they have inserted their keys. `has_stored` says whether this one has
/// written anything but by an atomic whose answer it has seen.
template <class Table>
KILN_FN void settle_repeats(const HashJob& job, bool has_stored) {
  __shared__ u32 logged;
  if (!job.repeats.log) return;
  if (has_stored) Atomics::fence();
  __syncthreads();
  if (threadIdx.x == 0) logged = count_finished(job);
  __syncthreads();
  if (logged > 0) help_settle<Table>(job, logged);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
