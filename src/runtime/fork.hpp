// Keeps kiln usable in the child of a fork, which has none of its parent's other threads.
#pragma once

#include <kiln/types.hpp>
#include <mutex>

namespace kiln::detail {

/// How many forks kiln knows of between the start of the program and this process.
int fork_depth();

/// A mutex that no child inherits locked: a fork waits until no thread holds one.
class KILN_API Mutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

}  // namespace kiln::detail
