// Finds out whether other work on the machine would spoil a timing.
#pragma once

#include <chrono>

namespace kiln::bench {

class Load {
 public:
  /// Whether so many threads would have to share their cores. An answer is kept for a moment.
  bool is_busy(int threads);

 private:
  std::chrono::steady_clock::time_point probed_;
  int threads_ = 0;
  bool is_busy_ = false;
};

}  // namespace kiln::bench
