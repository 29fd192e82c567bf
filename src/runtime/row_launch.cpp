#include "runtime/row_launch.hpp"

#include "kernels/host/shape_of.hpp"
#include "kernels/tuning.hpp"
#include "runtime/environment.hpp"
#include "runtime/fail.hpp"
#include "runtime/functions.hpp"
#include "runtime/threads.hpp"

namespace kiln::detail {
namespace {

/// Gives a launch its scratch, and holds that.
class Provision {
 public:
  Provision(QueueState& queue, const Scratch& scratch, abi::Launch& launch) {
    if (scratch.work > 0) work_ = queue.scratch(Area::work, scratch.work);
    if (scratch.counters > 0) counters_ = queue.scratch(Area::counters, scratch.counters);
    launch.scratch = work_.get();
    launch.counters = reinterpret_cast<abi::u32*>(counters_.get());
    if (scratch.status == 0) return;
    const Buffer& status = queue.status_scratch(scratch.status);
    launch.status = static_cast<abi::u64*>(status.data());
    launch.status_words = static_cast<abi::i64>(status.bytes() / sizeof(abi::u64));
  }

 private:
  std::shared_ptr<char> work_, counters_;
};

void launch_on_gpu(QueueState& queue, const Kernel& kernel, const Call& call,
                   abi::Launch& parameters, const Words& operands) {
  const GpuPlan plan = kernel.code.family->gpu_plan(kernel.code, call, queue.gpu()->properties());
  const Provision provision(queue, plan.scratch, parameters);
  parameters.grain = plan.grain;
  for (const Pass& pass : plan.passes) {
    if (pass.geometry.threads > 0) launch(queue, kernel, pass, parameters, operands);
    ++parameters.stage;
  }
}

void launch_on_cpu(QueueState& queue, const Kernel& kernel, const Call& call,
                   abi::Launch& parameters, const Words& operands) {
  const Code& code = kernel.code;
  if (!kernel.runs_on_cpu())
    fail(kernel.name, " runs only on a GPU; call ", kernel.pattern,
         ", which picks a kernel for the CPU");
  const CpuPlan plan =
      code.family->cpu_plan != nullptr ? code.family->cpu_plan(code, call) : CpuPlan{};
  const Provision provision(queue, {.work = plan.scratch}, parameters);
  parameters.fast_gather = has_fast_gather();
  parameters.feed = code.feed;
  parameters.grain = plan.grain;
  const abi::Shape& shape = *code.shape;
  parameters.streaming =
      !call.in_place && call.n * shape.stored >= skeleton::tuning::cpu_streaming_bytes;
  const std::size_t bytes = call.n * (shape.loaded + shape.stored) + plan.more_traffic;
  CpuEntry* entry = code.cpu[cpu_isa()];
  const auto run = [entry, bytes](abi::Launch now, const Words& packed) {
    now.threads = threads_for(bytes);
    if (now.length != nullptr) now.n = std::clamp<abi::i64>(*now.length, 0, now.n);
    entry(&now, &packed);
  };
  if (queue.is_capturing()) queue.on_cpu([=] { run(parameters, operands); });
  else run(parameters, operands);
}

bool has_results(const Kernel& kernel) {
  return std::any_of(kernel.parameters.begin(), kernel.parameters.end(),
                     [](const Parameter& parameter) {
                       return parameter.role == Role::result || is_end(parameter);
                     });
}

}  // namespace

void launch_row(QueueState& queue, const Kernel& named, const Call& call, bool exact, bool signal) {
  const Family& family = *named.code.family;
  const Kernel& kernel = family.variant != nullptr ? family.variant(named, call, exact) : named;
  Words operands;
  pack_operands(queue, kernel, call, operands);
  if (call.n == 0 && !has_results(kernel)) return;
  abi::Launch parameters{};
  parameters.planned = parameters.n = static_cast<abi::i64>(call.n);
  parameters.length = queue.length;
  parameters.stage = call.stage;
  parameters.aligned = call.aligned;
  parameters.done = signal ? &queue.mailbox().done : nullptr;
  if (queue.gpu() != nullptr) launch_on_gpu(queue, kernel, call, parameters, operands);
  else launch_on_cpu(queue, kernel, call, parameters, operands);
}

}  // namespace kiln::detail
