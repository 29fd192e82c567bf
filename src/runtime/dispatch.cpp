#include <kiln/dispatch.hpp>

#include "runtime/fail.hpp"
#include "runtime/row_launch.hpp"

namespace kiln {
namespace detail {
namespace {

/// The kernel itself if `exact`, else the sibling that the matrix was laid out for.
const Kernel& variant_for(const Kernel& kernel, const MatrixOperand* matrix, bool exact) {
  if (matrix == nullptr) return kernel;
  const auto matches = [&](const Kernel& other) {
    return other.code.skeleton == matrix->skeleton && other.code.size == matrix->size;
  };
  const bool is_hll = matrix->skeleton == Skeleton::hll;
  if (exact && (matches(kernel) || (!is_hll && kernel.code.skeleton != Skeleton::hll)))
    return kernel;
  for (const Kernel& sibling :
       std::span(&kernel - kernel.code.position, exact ? 0 : kernel.code.siblings)) {
    if (matches(sibling)) return sibling;
  }
  fail(exact ? kernel.name : kernel.pattern, " has no kernel for this matrix, which is stored as ",
       is_hll ? join("HLL with hacks of ", matrix->size) : "CSR",
       "; set SparseOptions::format and hack_size to one that it has");
}

/// Empty vectors have no memory to place a call, but their results should stay on their device.
Device device_of(const Call& call, const Arguments& arguments) {
  if (call.device) return *call.device;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (arguments[k].kind != ArgumentKind::value) return arguments[k].range.device;
  }
  return default_device();
}

/// A select's outputs were allocated for the whole input; give most of that back if it went unused.
void shrink_to_count(Results& results, std::size_t count) {
  for (Buffer& buffer : results.vectors) {
    if (count >= results.length / 4 || buffer.bytes() == 0) continue;
    Buffer exact(count, buffer.bytes() / results.length, buffer.device());
    copy(nullptr, {buffer.data(), exact.bytes(), Type::u8, buffer.device()},
         {exact.data(), exact.bytes(), Type::u8, buffer.device()});
    buffer = std::move(exact);
  }
  results.length = count;
}

}  // namespace

void run_row(Queue* queue, const Kernel& kernel, const Arguments& arguments, bool exact) {
  if (kernel.parameters.empty())
    fail(kernel.name, " is run through kiln::sort or kiln::HashMap, not through dispatch");
  if (arguments.size() != kernel.parameters.size()) {
    fail(kernel.name, " takes ", kernel.parameters.size(), " arguments, not ", arguments.size());
  }
  const Call call = check_arguments(kernel, arguments);
  const Device device =
      queue != nullptr && !call.device ? queue->device() : device_of(call, arguments);
  launch_row(queue_on(queue, device, kernel.pattern), variant_for(kernel, call.matrix, exact), call,
             arguments, false);
}

Results call_row(const Kernel& kernel, Arguments& arguments) {
  const Call call = check_arguments(kernel, arguments);
  const Device device = device_of(call, arguments);
  QueueState& queue = default_queue(device);
  const auto returned = kernel.parameters.subspan(arguments.size());
  Results results;
  results.length = call.n;
  bool has_scalars = false;
  for (std::size_t k = 0; k < returned.size(); ++k) {
    const Type type = returned[k].type;
    if (returned[k].role == Role::result) {
      has_scalars = true;
      arguments.push_back(
          {ArgumentKind::write_scalar, {&queue.mailbox().results[k], 1, type, device}});
    } else {
      results.vectors.resize(returned.size());
      results.vectors[k] = Buffer(call.n, size_of(type), device);
      arguments.push_back({ArgumentKind::write, {results.vectors[k].data(), call.n, type, device}});
    }
  }
  const bool signals = has_scalars && kernel.code.shape.totals > 0;
  if (signals) queue.mailbox().done = 0;
  launch_row(queue, variant_for(kernel, call.matrix, false), call, arguments, signals);
  if (!has_scalars) return results;
  if (signals) queue.wait_for_signal();
  else queue.wait();
  std::copy_n(queue.mailbox().results, returned.size(), results.scalars);
  if (kernel.code.skeleton == Skeleton::select)
    shrink_to_count(results, results.scalars[returned.size() - 1]);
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
