#include "bench/timer.hpp"

#include <algorithm>
#include <kiln/kiln.hpp>
#include <memory>
#include <numeric>

#include "bench/peers/peers.hpp"

namespace kiln::bench {

namespace {

Timing summary(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  const std::size_t n = times.size();
  const double median = times[n / 2];
  return {std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(n), median,
          (times[3 * n / 4] - times[n / 4]) / median};
}

}  // namespace

std::vector<Timing> Timer::alternate(const std::vector<Sampler>& samplers) const {
  constexpr int rounds = 5;
  constexpr int most_in_turn = 400;
  constexpr double hopeless_us = 20'000;
  std::vector<std::vector<double>> times(samplers.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t k = 0; k < samplers.size(); ++k) {
      // A peer that is slow, and far behind the last sampler, would only waste the run's time.
      if (round > 0 && times[k][0] > std::max(hopeless_us, 4 * times.back()[0])) continue;
      double spent = 0;
      for (int taken = 0; taken == 0 || (spent < budget_us_ / rounds && taken < most_in_turn);
           ++taken)
        spent += microseconds_of([&] { times[k].push_back(samplers[k]()); });
    }
  }
  std::vector<Timing> timings(times.size());
  std::transform(times.begin(), times.end(), timings.begin(), summary);
  return timings;
}

double Timer::time_batch(const Work& work, int count) {
  return microseconds_of([&] {
           for (int k = 0; k < count; ++k) work();
           queue.wait();
         }) /
         count;
}

/// Unless a call is long, one more goes first and is not counted: it refills the cache after
/// another's turn.
Sampler Timer::batches(const Work& work) {
  const double first = time_batch(work, 1);
  const double estimate = first > batch_us_ ? first : time_batch(work, 4);
  const int count = std::clamp(static_cast<int>(batch_us_ / estimate), 1, 500);
  return [=, this] {
    if (estimate < 5 * batch_us_) time_batch(work, 1);
    return time_batch(work, count);
  };
}

Sampler Timer::replays(const Work& work, int calls) {
  const auto graph = std::make_shared<Graph>(queue.capture([&] {
    for (int k = 0; k < calls; ++k) work();
  }));
  return [calls, batch = batches([graph] { graph->replay(); })] { return batch() / calls; };
}

Sampler Timer::single_calls(const Work& prepare, const Work& work) {
  return [=, this] {
    prepare();
    if (const auto elapsed = on_gpu() ? peers::elapsed_us(queue, work) : std::nullopt)
      return *elapsed;
    queue.wait();
    return time_batch(work, 1);
  };
}

/// A graph of the CPU would hold none of a peer's work.
Sampler Timer::sampler(const std::string& mode, const Work& reset, const Work& work) {
  const Work prepare = reset ? reset : [] {};
  if (mode == "cold") {
    return single_calls(
        [=, this] {
          prepare();
          evict_cache();
        },
        work);
  }
  if (mode != "graph" || !on_gpu()) return reset ? single_calls(reset, work) : batches(work);
  const Work both = [=] {
    prepare();
    work();
  };
  const int calls = std::clamp(static_cast<int>(2 * batch_us_ / time_batch(both, 1)), 1, 20);
  if (!reset) return replays(work, calls);
  return
      [with = replays(both, calls), without = replays(reset, calls)] { return with() - without(); };
}

/// Reading leaves clean lines. Writing would leave dirty ones, whose write-back the next run would
/// pay for.
void Timer::evict_cache() {
  if (filler_.empty()) filler_ = DeviceVec<float>(std::size_t{64} << 20, 1.0F, queue.device());
  DeviceScalar<float> ignored(queue.device());
  reduce_sum(queue, filler_, ignored);
}

double Timer::copy_gb_per_s() {
  const std::size_t n = std::size_t{queue.device().backend == Backend::cuda ? 256U : 128U} << 20;
  const DeviceVec<float> from(n, 1.5F, queue.device());
  DeviceVec<float> to(n, queue.device());
  const Timing timing = alternate({batches([&] { to.copy_from(queue, from); })})[0];
  return 8e-3 * static_cast<double>(n) / timing.median_us;
}

}  // namespace kiln::bench
