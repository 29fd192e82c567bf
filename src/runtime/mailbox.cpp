#include "runtime/mailbox.hpp"

#include <cstring>
#include <vector>

#include "runtime/fork.hpp"
#include "runtime/gpu.hpp"
#include "runtime/per_device.hpp"

namespace kiln::detail {
namespace {

struct SpareMailboxes {
  explicit SpareMailboxes(Device /*device*/) {}
  Mutex mutex;
  std::vector<Mailbox*> all;
};

}  // namespace

void* allocate_answers(Device device, std::size_t bytes) {
  void* data = device.backend == Backend::cpu ? operator new(bytes)
                                              : gpu_at(device.ordinal).allocate_mapped(bytes);
  return std::memset(data, 0, bytes);
}

void require_answers(Device device) {
  if (device.backend == Backend::cuda) gpu_at(device.ordinal).require_context();
}

void MailboxReturn::operator()(Mailbox* mailbox) const {
  auto& spare = per_device<SpareMailboxes>(device);
  const std::lock_guard lock(spare.mutex);
  spare.all.push_back(mailbox);
}

BorrowedMailbox borrow_mailbox(Device device) {
  auto& spare = per_device<SpareMailboxes>(device);
  const std::lock_guard lock(spare.mutex);
  if (spare.all.empty())
    return {static_cast<Mailbox*>(allocate_answers(device, sizeof(Mailbox))), {device}};
  BorrowedMailbox mailbox(spare.all.back(), {device});
  spare.all.pop_back();
  return mailbox;
}

}  // namespace kiln::detail
