// Runs the phases of repeats.hpp at the end of an insert's last launch, so that a batch without
// repeats pays for no further one. Only a build, which is long anyway, has a launch for them.
//
// An assignment stores its values in any order. If it has met a present key, each pair first checks
// that its value has stayed, and only those that lost are logged. So an update of distinct keys
// costs one more search.
//
// `HashCounts::blocks` counts the blocks that have started, and those that have finished inserting.
// A block that finishes stays to help if there are repeats and all blocks have started, as the
// last one always finds them to have. Helpers draw tickets for pieces of work in order, so none
// ever waits for a block that is not running.
#pragma once

#include "families/hash/cuda/memory.cuh"
#include "families/hash/repeats.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

constexpr u64 one_started = u64(1) << 32;
constexpr u64 has_repeats = u64(1) << 63;

KILN_FN void raise_repeats(const HashJob& job) {
  atomicOr(reinterpret_cast<unsigned long long*>(&job.table.counts->blocks), has_repeats);
}

/// For the launches before an insert's last. All lanes call.
KILN_FN void note_repeats(const HashJob& job, bool has_met_present) {
  if (job.repeats.log && __any_sync(all_lanes, has_met_present) && lane_id() == 0)
    raise_repeats(job);
}

/// Gives the block's first thread the number of the insert's round.
KILN_FN u32 count_started(const HashJob& job) {
  if (!job.repeats.log || threadIdx.x != 0) return 0;
  Atomics::add(&job.table.counts->blocks, one_started);
  return Atomics::load(&job.table.counts->rounds);
}

/// One thread calls. Says whether its block is to help, once all have finished inserting.
KILN_FN bool count_finished(const HashJob& job, u32 round) {
  HashCounts& counts = *job.table.counts;
  const u64 before = Atomics::add(&counts.blocks, u64(1));
  const bool is_needed = before / one_started == has_repeats / one_started + gridDim.x;
  const bool is_built = job.from.entries != nullptr;
  if (u32(before) + 1 == gridDim.x) {
    Atomics::store(&counts.blocks, u64(0));
    if (!is_needed && !is_built) return false;
    *job.repeats.progress = {is_needed, atomicExch(&counts.repeats, 0), 0, 0};
    Atomics::fence();
    Atomics::store(&counts.rounds, round + 1);
  }
  if (!is_needed || is_built) return false;
  while (Atomics::load(&counts.rounds) == round) __nanosleep(100);
  Atomics::fence();
  return true;
}

/// Shares the items of one phase after another among whichever blocks come.
class Tickets {
 public:
  KILN_FN explicit Tickets(HashRepeats::Progress& progress) : progress_(progress) { draw(); }

  /// All threads call. It returns when all blocks have finished the phase, unless it is the last.
  template <class Work>
  KILN_FN void share(u32 items, bool is_last, Work work) {
    const u32 per_thread = items / (tuning::settled_pieces_per_block * gridDim.x * blockDim.x) + 1;
    const u32 piece = per_thread * blockDim.x;
    const u32 end = first_ + u32(divide_up(items, piece));
    for (; ticket_ < end; draw()) {
      const u32 start = (ticket_ - first_) * piece;
      for (u32 item = start + threadIdx.x; item < lesser(start + piece, items); item += blockDim.x)
        work(item);
      __syncthreads();
      if (threadIdx.x != 0 || is_last) continue;
      Atomics::fence();
      Atomics::add(&progress_.finished, 1U);
    }
    first_ = end;
    if (threadIdx.x == 0 && !is_last) {
      while (Atomics::load(&progress_.finished) < end) __nanosleep(100);
      Atomics::fence();
    }
    __syncthreads();
  }

 private:
  KILN_FN void draw() {
    __shared__ u32 drawn;
    if (threadIdx.x == 0) drawn = Atomics::add(&progress_.tickets, 1U);
    __syncthreads();
    ticket_ = drawn;
    __syncthreads();
  }

  HashRepeats::Progress& progress_;
  u32 ticket_ = 0;
  u32 first_ = 0;
};

/// All threads call. Out of line, to leave the insert its registers.
template <class Table>
__device__ __noinline__ void help_settle(const HashJob& job) {
  using Work = Settling<Table, Atomics>;
  HashRepeats::Progress& progress = *job.repeats.progress;
  Tickets tickets(progress);
  if (!job.repeats.logs_present) {
    // Whole warps take part, so that each adds to the log's length once.
    const i64 n = batch_size(job);
    tickets.share(u32(divide_up(n, 32) * 32), false, [&](u32 pair) {
      const auto given = Batch<typename Table::Word>{job}.given(lesser(i64(pair), job.n - 1));
      const auto found = Table(job.table).template search<true>(given.key);
      const bool has_lost = pair < n && found.present && found.seen.value != given.value;
      const u32 losers = __ballot_sync(all_lanes, has_lost);
      const u32 first =
          lane_id() == 0 && losers ? Atomics::add(&progress.length, u32(__popc(losers))) : 0;
      const u32 place = from_lane(first, 0) + __popc(losers & lanes_below());
      if (has_lost)
        static_cast<Repeat<typename Table::Word>*>(job.repeats.log)[place] = {given.key, 0, 0};
    });
  }
  const u32 logged = Atomics::load(&progress.length);
  const Work work(job, logged);
  _Pragma("unroll 1")
  for (int phase = 0; logged > 0 && phase < Work::phases; ++phase)
    tickets.share(work.items(phase), phase + 1 == Work::phases,
                  [&](u32 item) { work.run(phase, item); });
}

/// All threads call, once they have inserted their keys. `has_stored` says whether this one has
/// written anything but by an atomic whose answer it has seen.
template <class Table>
KILN_FN void settle_repeats(const HashJob& job, u32 round, bool has_met_present, bool has_stored) {
  if (!job.repeats.log) return;
  if (has_stored) Atomics::fence();
  if (__syncthreads_or(has_met_present) && threadIdx.x == 0) raise_repeats(job);
  if (__syncthreads_or(threadIdx.x == 0 && count_finished(job, round))) help_settle<Table>(job);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
