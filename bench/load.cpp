#include "bench/load.hpp"

#include <omp.h>

#include <algorithm>
#include <ctime>

namespace kiln::bench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Several slices of the scheduler, since a thread that has just woken gets the first.
constexpr auto probe_length = 30ms;
constexpr auto answer_lifetime = 300ms;
/// Beside one other process a thread gets half of its core.
constexpr double least_share = 0.75;

std::chrono::nanoseconds cpu_time_of_thread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// All threads spin. Gives the least share of that time for which one of them had a core.
double share_of_cores(int threads) {
  const auto end = Clock::now() + probe_length;
  double least = 1;
#pragma omp parallel num_threads(threads) reduction(min : least)
  {
    const auto before = cpu_time_of_thread();
    while (Clock::now() < end) {
    }
    least = std::chrono::duration<double>(cpu_time_of_thread() - before) / probe_length;
  }
  return least;
}

}  // namespace

bool Load::is_busy(int threads) {
  threads = std::clamp(threads, 1, omp_get_num_procs());
  if (threads == threads_ && Clock::now() < probed_ + answer_lifetime) return is_busy_;
  // An idle machine too has brief interruptions.
  is_busy_ = true;
  for (int probe = 0; probe < 2 && is_busy_; ++probe)
    is_busy_ = share_of_cores(threads) < least_share;
  threads_ = threads;
  probed_ = Clock::now();
  return is_busy_;
}

}  // namespace kiln::bench
