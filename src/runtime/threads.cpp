#include "runtime/threads.hpp"

#include <omp.h>
#include <sched.h>
#include <sys/resource.h>

#include <atomic>
#include <utility>

#include "kernels/tuning.hpp"
#include "runtime/crowding.hpp"
#include "runtime/environment.hpp"
#include "runtime/fail.hpp"
#include "runtime/fork.hpp"

namespace kiln {
namespace detail {
namespace {

using Clock = Crowding::Clock;

std::atomic<int> chosen_threads{0};

/// A thread's part in the region that it is in.
struct Share {
  Clock::time_point start;
  Clock::duration stalled{};
};

// Each calling thread has a team of its own.
thread_local Crowding crowding;
thread_local Share share;
thread_local bool has_team = false;

long preemptions() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

/// OpenMP's own way to forbid a smaller team than was asked for.
bool is_team_fixed() {
  static const bool is_fixed = !environment("OMP_DYNAMIC").empty() && omp_get_dynamic() == 0;
  return is_fixed;
}

void run_region(int threads, abi::i64 count, void (*call)(const void*, abi::i64),
                const void* work) {
  const Clock::time_point start = Clock::now();
  Clock::duration alone{};
#pragma omp parallel num_threads(threads)
  {
    share = {Clock::now()};
#pragma omp for schedule(static) nowait
    for (abi::i64 k = 0; k < count; ++k) call(work, k);
    if (omp_get_thread_num() == 0) {
      alone = (Clock::now() - share.start - share.stalled) *
              std::min<abi::i64>(omp_get_num_threads(), count);
    }
  }
  const Clock::time_point end = Clock::now();
  // The first region also pays for starting the threads.
  if (std::exchange(has_team, true) && crowding.judge(end - start, alone) && !is_team_fixed())
    crowding.start_pause(end, preemptions());
}

bool await_turn(const abi::i64* turn, abi::i64 own) {
  const Clock::time_point start = Clock::now();
  while (__atomic_load_n(turn, __ATOMIC_ACQUIRE) != own) sched_yield();
  const Clock::time_point end = Clock::now();
  if (end - start > Crowding::least_stall) share.stalled += end - start;
  return 2 * share.stalled <= end - share.start;
}

}  // namespace

int most_threads_for(std::size_t bytes) {
  return bytes < skeleton::tuning::cpu_parallel_bytes ? 1 : cpu_threads();
}

int threads_for(std::size_t bytes) {
  const int most = most_threads_for(bytes);
  const bool is_alone = most > 1 && bytes < skeleton::tuning::cpu_crowded_bytes &&
                        crowding.has_pause() && crowding.is_paused(Clock::now(), preemptions);
  return is_alone ? 1 : most;
}

}  // namespace detail

int cpu_threads() {
  if (detail::fork_depth() > 0) return 1;  // libgomp would wait for threads that the child lacks.
  const int chosen = detail::chosen_threads.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : omp_get_max_threads();
}

void set_cpu_threads(int threads) {
  constexpr int most = 4096;
  if (threads < 0 || threads > most)
    detail::fail("set_cpu_threads takes 0 to ", most, ", not ", threads);
  detail::chosen_threads = threads;
}

}  // namespace kiln

void kiln_parallel_for(int threads, kiln::abi::i64 count, void (*call)(const void*, kiln::abi::i64),
                       const void* work) {
  kiln::detail::run_region(threads, count, call, work);
}

bool kiln_await_turn(const kiln::abi::i64* turn, kiln::abi::i64 own) {
  return kiln::detail::await_turn(turn, own);
}
