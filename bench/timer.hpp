// Times kiln and its peers in the same way.
#pragma once

#include <chrono>
#include <functional>
#include <kiln/device_vec.hpp>
#include <string>

namespace kiln::bench {

using Work = std::function<void()>;

struct Timing {
  double mean_us = 0;
  double median_us = 0;
};

template <class F>
double microseconds_of(F f) {
  const auto start = std::chrono::steady_clock::now();
  f();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

class Timer {
 public:
  Timer(Device device, double seconds) : queue(device), budget_us_(seconds * 1e6) {}

  /// `mode` is "launch" (back to back, warm cache), "graph" (the same, replayed) or "cold".
  Timing measure(const std::string& mode, const Work& work);

  /// One run at a time, each after `prepare`, which is not timed.
  Timing measure_each(const Work& prepare, const Work& work);

  /// Of a copy far larger than the cache, counting reads and writes, at the present thread count.
  double copy_gb_per_s();

  Queue queue;

 private:
  Timing batches(const Work& work, int calls_in_work);
  Timing sample(const std::function<double()>& one) const;
  void evict_cache();

  double budget_us_;
  DeviceVec<float> filler_;
};

}  // namespace kiln::bench
