#include "runtime/faults.hpp"

#include <algorithm>

#include "runtime/fail.hpp"
#include "runtime/mailbox.hpp"
#include "runtime/per_device.hpp"

namespace kiln::detail {
namespace {

constexpr std::uint64_t never = ~std::uint64_t{0};
constexpr std::size_t flags_per_page = 1024;

}  // namespace

struct FaultFlag {
  std::uint32_t* word;
  std::string message;
  FaultFlag* next;
  std::atomic<const QueueFaults*> owner = nullptr;
  std::atomic<std::thread::id> thread{};     ///< The last that armed it.
  std::atomic<std::uint64_t> since = never;  ///< The joins before work that may yet raise it.
  std::atomic<bool> owed = false;            ///< Another thread has reported it; its own has not.
};

FaultFlag& DeviceFaults::claim(const QueueFaults& owner, std::string message) {
  const std::lock_guard lock(mutex_);
  FaultFlag* flag = head_;
  while (flag != nullptr && (flag->owner != nullptr || flag->message != message)) flag = flag->next;
  if (flag == nullptr) {
    if (spare_.empty()) {
      void* page = allocate_answers(device_, flags_per_page * sizeof(std::uint32_t));
      spare_ = {static_cast<std::uint32_t*>(page), flags_per_page};
    }
    head_ = flag = new FaultFlag{spare_.data(), std::move(message), head_};
    spare_ = spare_.subspan(1);
  }
  flag->owner = &owner;
  flag->owed = false;
  return *flag;
}

QueueFaults::QueueFaults(Device device, bool ordered)
    : device_(per_device<DeviceFaults>(device)), ordered_(ordered) {}

QueueFaults::~QueueFaults() {
  for (const Armed& armed : armed_) armed.flag->owner = nullptr;
}

std::uint32_t* QueueFaults::arm(const char* who, const char* what) {
  auto found = std::find_if(armed_.begin(), armed_.end(), [&](const Armed& armed) {
    return armed.who == who && armed.what == what;
  });
  if (found == armed_.end()) {
    armed_.reserve(armed_.size() + 1);
    found =
        armed_.insert(armed_.end(), {who, what, &device_.claim(*this, text_of(who, ": ", what))});
  }
  stamp(*found->flag);
  return found->flag->word;
}

void QueueFaults::arm_all() {
  for (const Armed& armed : armed_) stamp(*armed.flag);
}

void QueueFaults::stamp(FaultFlag& flag) const {
  flag.thread.store(std::this_thread::get_id(), std::memory_order_relaxed);
  if (flag.since == never) flag.since = ordered_ ? 0 : device_.joins_.load();
}

bool QueueFaults::take(FaultFlag& flag) const {
  const std::atomic_ref<std::uint32_t> raised(*flag.word);
  if (raised.load() == 0 && !flag.owed) return false;
  const std::lock_guard lock(device_.mutex_);
  const bool same_thread = flag.thread == std::this_thread::get_id();
  if (flag.owner == this || (ordered_ && same_thread)) {
    const bool owed = flag.owed.exchange(false);
    return raised.exchange(0) != 0 || owed;
  }
  if (!ordered_ && flag.since >= device_.joins_) return false;
  if (raised.load() == 0) return false;
  flag.owed = !same_thread && flag.owner != nullptr;
  raised.store(0);
  return true;
}

void QueueFaults::look_at_flags() {
  require_answers(device_.device_);
  std::string message;
  for (FaultFlag* flag = device_.head_; flag != nullptr; flag = flag->next) {
    if (take(*flag) && message.find(flag->message) == std::string::npos)
      message += (message.empty() ? "" : ". Also, ") + flag->message;
    const bool done =
        flag->owner == this || (ordered_ && flag->thread == std::this_thread::get_id());
    if (done) flag->since = never;
  }
  if (!message.empty()) fail(message);
}

}  // namespace kiln::detail
