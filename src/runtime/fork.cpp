#include "runtime/fork.hpp"

#include <pthread.h>

#include <atomic>
#include <fstream>
#include <sstream>
#include <string>

namespace kiln::detail {
namespace {

/// Each holder of a `Mutex` reads it, and a fork writes it. It prefers readers, so that a thread
/// can take a second mutex while a fork waits.
pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

/// Whether the process was forked before kiln was loaded. Linux says so in the ninth field of its
/// status, which is the seventh after the program's name.
bool was_forked_earlier() {
  constexpr unsigned forked_without_exec = 0x40;
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status, '\0');
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string skipped;
  for (int k = 0; k < 6; ++k) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & forked_without_exec) != 0;
}

/// It runs before a program's own static objects, which may already use kiln.
[[gnu::init_priority(101)]] struct ForkCount {
  std::atomic<int> count = was_forked_earlier() ? 1 : 0;
} forks;

[[maybe_unused]] const int watching_forks =
    pthread_atfork([] { pthread_rwlock_wrlock(&gate); }, [] { pthread_rwlock_unlock(&gate); },
                   [] {
                     pthread_rwlock_init(&gate, nullptr);
                     ++forks.count;
                   });

}  // namespace

int fork_depth() { return forks.count.load(std::memory_order_relaxed); }

void Mutex::lock() {
  pthread_rwlock_rdlock(&gate);
  mutex_.lock();
}

void Mutex::unlock() {
  mutex_.unlock();
  pthread_rwlock_unlock(&gate);
}

}  // namespace kiln::detail
