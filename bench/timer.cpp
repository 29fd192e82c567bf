#include "bench/timer.hpp"

#include <algorithm>
#include <kiln/kiln.hpp>
#include <numeric>

#include "bench/peers/peers.hpp"

namespace kiln::bench {

Timing Timer::sample(const std::function<double()>& one) const {
  constexpr std::size_t least = 5;
  constexpr std::size_t most = 2000;
  std::vector<double> times;
  for (double spent = 0; times.size() < least || (spent < budget_us_ && times.size() < most);) {
    spent += microseconds_of([&] { times.push_back(one()); });
  }
  std::sort(times.begin(), times.end());
  return {std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size()),
          times[times.size() / 2]};
}

/// A batch lasts about two milliseconds, so that the wait at its end counts for little.
Timing Timer::batches(const Work& work, int calls_in_work) {
  const auto batch = [&](int count) {
    return microseconds_of([&] {
             for (int k = 0; k < count; ++k) work();
             queue.wait();
           }) /
           count;
  };
  const double first = batch(1);
  const double estimate = first > 2000 ? first : batch(4);
  const int count = std::clamp(static_cast<int>(2000 / estimate),
                               queue.device().backend == Backend::cuda ? 4 : 1, 500);
  return sample([&] { return batch(count) / calls_in_work; });
}

Timing Timer::measure(const std::string& mode, const Work& work) {
  if (mode == "cold") return measure_each([&] { evict_cache(); }, work);
  if (mode != "graph") return batches(work, 1);
  constexpr int calls = 20;
  const Graph graph = queue.capture([&] {
    for (int k = 0; k < calls; ++k) work();
  });
  return batches([&] { graph.replay(); }, calls);
}

Timing Timer::measure_each(const Work& prepare, const Work& work) {
  const auto one = [&] {
    prepare();
    if (const auto elapsed =
            queue.device().backend == Backend::cuda ? peers::elapsed_us(queue, work) : std::nullopt)
      return *elapsed;
    queue.wait();
    return microseconds_of([&] {
      work();
      queue.wait();
    });
  };
  one();
  return sample(one);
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
  return 8e-3 * static_cast<double>(n) / batches([&] { to.copy_from(queue, from); }, 1).median_us;
}

}  // namespace kiln::bench
