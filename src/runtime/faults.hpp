// How a kernel that cannot throw gets its error to the host. Each queue has a flag in host memory
// for each kind of fault that it may meet, and every wait looks at the flags that it comes after.
#pragma once

#include <atomic>
#include <cstdint>
#include <kiln/device.hpp>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "runtime/fork.hpp"

namespace kiln::detail {

struct FaultFlag;
class QueueFaults;

/// The flags of one device. None is ever freed, since a caller's graph may outlive its queue.
class DeviceFaults {
 public:
  explicit DeviceFaults(Device device) : device_(device) {}

  /// From here on, any queue may come after the work that the others now hold.
  void note_join() {
    if (head_.load(std::memory_order_relaxed) != nullptr) ++joins_;
  }

 private:
  friend class QueueFaults;
  FaultFlag& claim(const QueueFaults& owner, std::string message);

  Device device_;
  std::atomic<FaultFlag*> head_ = nullptr;
  std::atomic<std::uint64_t> joins_ = 1;
  Mutex mutex_;
  std::span<std::uint32_t> spare_;
};

class QueueFaults {
 public:
  /// A queue that is `ordered` comes after, and before, every other.
  QueueFaults(Device device, bool ordered);
  QueueFaults(const QueueFaults&) = delete;
  QueueFaults& operator=(const QueueFaults&) = delete;
  ~QueueFaults();

  /// The flag for a kernel that is about to run. If it is raised, the error is "`who`: `what`".
  std::uint32_t* arm(const char* who, const char* what);
  /// For a graph, which may raise any that this queue has handed out.
  void arm_all();
  void note_join() { device_.note_join(); }

  /// Throws if a flag is raised that the wait just ended comes after. If another thread's work
  /// raised it, that work's own queue will throw as well.
  void report() {
    if (device_.head_.load(std::memory_order_relaxed) != nullptr) look_at_flags();
  }

 private:
  struct Armed {
    const char* who;
    const char* what;
    FaultFlag* flag;
  };

  void stamp(FaultFlag& flag) const;
  bool take(FaultFlag& flag) const;
  void look_at_flags();

  DeviceFaults& device_;
  bool ordered_;
  std::vector<Armed> armed_;
};

}  // namespace kiln::detail
