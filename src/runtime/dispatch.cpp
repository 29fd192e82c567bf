#include <kiln/dispatch.hpp>

#include "runtime/fail.hpp"
#include "runtime/row_launch.hpp"

namespace kiln {
namespace detail {
namespace {

/// Empty vectors have no memory to place a call, but their results should stay on their device.
Device device_of(const Call& call, const Arguments& arguments) {
  if (call.device) return *call.device;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (arguments[k].kind != ArgumentKind::value && arguments[k].kind != ArgumentKind::absent)
      return arguments[k].range.device;
  }
  return default_device();
}

/// The outputs were allocated for the most that a call may write; give most of that back if it went
/// unused.
void shrink_to_count(Results& results, const Family& family, std::span<const Parameter> returned) {
  const std::size_t count = results.values[returned.size() - 1];
  for (std::size_t k = 0; k + 1 < returned.size(); ++k) {
    if (!family.is_counted(returned[k])) continue;
    Buffer& buffer = results.vectors[k];
    const std::size_t length = std::exchange(results.values[k], count);
    if (!is_worth_trimming(count, length) || buffer.bytes() == 0) continue;
    Buffer exact(count, buffer.bytes() / length, buffer.device());
    copy(nullptr, {buffer.data(), exact.bytes(), Type::u8, buffer.device()},
         {exact.data(), exact.bytes(), Type::u8, buffer.device()});
    buffer = std::move(exact);
  }
}

}  // namespace

void run_row(Queue* queue, const Kernel& kernel, const Arguments& arguments, bool exact,
             bool may_wait) {
  if (const char* front_end = kernel.code.family->front_end)
    fail(kernel.name, " is run through ", front_end, ", not through dispatch");
  if (arguments.size() != kernel.parameters.size()) {
    fail(kernel.name, " takes ", kernel.parameters.size(), " arguments, not ", arguments.size());
  }
  Call call = check_arguments(kernel, arguments);
  const Device device =
      queue != nullptr && !call.device ? queue->device() : device_of(call, arguments);
  QueueState& on = queue_on(queue, device, kernel.pattern, kernel.code.family->takes_length);
  call.may_wait = may_wait && !on.is_capturing();
  note_arguments(on, kernel, arguments, Use::read);
  launch_row(on, kernel, call, exact, false);
}

Results call_row(const Kernel& kernel, Arguments& arguments) {
  Call call = check_arguments(kernel, arguments);
  call.may_wait = true;
  const Device device = device_of(call, arguments);
  QueueState& queue = default_queue(device);
  const auto returned = kernel.parameters.subspan(arguments.size());
  Results results;
  bool has_scalars = false;
  for (std::size_t k = 0; k < returned.size(); ++k) {
    const Type type = returned[k].type;
    if (returned[k].role == Role::result) {
      has_scalars = true;
      arguments.push_back(
          {ArgumentKind::write_scalar, {&queue.mailbox().results[k], 1, type, device}});
    } else {
      results.vectors.resize(returned.size());
      const std::size_t length = output_length(kernel, call, returned[k]);
      results.vectors[k] = Buffer(length, size_of(type), device);
      results.values[k] = length;
      arguments.push_back({ArgumentKind::write, {results.vectors[k].data(), length, type, device}});
    }
  }
  const Family& family = *kernel.code.family;
  const bool signals = has_scalars && !family.counts() && kernel.code.shape->state > 0;
  note_arguments(queue, kernel, arguments, has_scalars ? Use::read_by_host : Use::read);
  if (signals) {
    require_answers(device);
    queue.mailbox().done = 0;
  }
  launch_row(queue, kernel, call, false, signals);
  if (!has_scalars) return results;
  if (signals) queue.wait_for_signal();
  else queue.wait();
  for (std::size_t k = 0; k < returned.size(); ++k) {
    if (returned[k].role == Role::result) results.values[k] = queue.mailbox().results[k];
  }
  if (family.counts()) shrink_to_count(results, family, returned);
  return results;
}

void run(Queue& queue, const Kernel& kernel, std::initializer_list<Argument> arguments) {
  run_row(&queue, kernel, Arguments(arguments), false);
}

Results call(const Kernel& kernel, std::initializer_list<Argument> arguments) {
  Arguments given(arguments);
  return call_row(kernel, given);
}

}  // namespace detail

void dispatch(Queue& queue, const Kernel& kernel, std::span<const Argument> arguments) {
  detail::run_row(&queue, kernel, detail::Arguments(arguments), true);
}

}  // namespace kiln
