// Times kiln and its peers in the same way.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <kiln/device_vec.hpp>
#include <string>
#include <vector>

namespace kiln::bench {

using Work = std::function<void()>;

struct Timing {
  double mean_us = 0;
  double median_us = 0;
  double spread = 0;  ///< Between the quartiles, over the median.
};

/// Gives the microseconds of one call, measured anew each time.
using Sampler = std::function<double()>;

template <class F>
double microseconds_of(F f) {
  const auto start = std::chrono::steady_clock::now();
  f();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

class Timer {
 public:
  Timer(Device device, double seconds)
      : queue(device),
        budget_us_(seconds * 1e6),
        batch_us_(std::clamp(budget_us_ / 5, 400.0, 2000.0)) {}

  /// `mode` is "launch" (back to back, warm cache), "graph" (the same, replayed) or "cold". If
  /// there is a `reset`, it comes before each call and is not counted.
  Sampler sampler(const std::string& mode, const Work& reset, const Work& work);

  /// The samplers take turns, so that a change of clock or load meets them all.
  std::vector<Timing> alternate(const std::vector<Sampler>& samplers) const;

  /// Of a copy far larger than the cache, counting reads and writes, at the present thread count.
  double copy_gb_per_s();

  Queue queue;

 private:
  bool on_gpu() const { return queue.device().backend == Backend::cuda; }
  double time_batch(const Work& work, int count);
  Sampler batches(const Work& work);
  Sampler replays(const Work& work, int calls);
  Sampler single_calls(const Work& prepare, const Work& work);
  void evict_cache();

  double budget_us_;
  double batch_us_;  ///< Long enough that the wait at a batch's end counts for little.
  DeviceVec<float> filler_;
};

}  // namespace kiln::bench
