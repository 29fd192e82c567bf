// Host memory through which kernels answer without a copy. Freeing it would stall the device, so
// it is kept for the next user.
#pragma once

#include <kiln/results.hpp>
#include <memory>

namespace kiln::detail {

/// Zeros, for good.
void* allocate_answers(Device device, std::size_t bytes);
/// Throws if such memory has gone, as it does with the device's context.
void require_answers(Device device);

struct Mailbox {
  std::uint64_t results[Results::capacity];
  std::uint32_t done;
};

struct MailboxReturn {
  Device device;
  void operator()(Mailbox* mailbox) const;
};
using BorrowedMailbox = std::unique_ptr<Mailbox, MailboxReturn>;

BorrowedMailbox borrow_mailbox(Device device);

}  // namespace kiln::detail
