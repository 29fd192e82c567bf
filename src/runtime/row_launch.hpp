// Starts a row's kernel once its arguments are checked, by the plan of its family.
#pragma once

#include "runtime/operands.hpp"

namespace kiln::detail {

/// Unless `exact`, the family may pick a sibling. With `signal`, a kernel that has reductions
/// raises the mailbox's `done`.
void launch_row(QueueState& queue, const Kernel& kernel, const Call& call, bool exact, bool signal);

/// Whether a result of which only `count` elements were written is copied to memory of that size.
constexpr bool is_worth_trimming(std::size_t count, std::size_t length) {
  return count < length / 2;
}

/// The queue form and the short form, for arguments that are already gathered. If the queue form
/// `may_wait`, it grows the tables that it updates, unless it is being captured.
void run_row(Queue* queue, const Kernel& kernel, const Arguments& arguments, bool exact,
             bool may_wait = false);
Results call_row(const Kernel& kernel, Arguments& arguments);

}  // namespace kiln::detail
