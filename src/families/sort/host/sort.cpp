#include <algorithm>
#include <kiln/sort.hpp>

#include "families/sort/host/plan.hpp"
#include "runtime/basic_steps.hpp"
#include "runtime/fail.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

std::size_t padded(std::size_t bytes) { return blocks_for(bytes, 256) * 256; }
bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }

const Kernel& kernel_for(Type key, std::size_t value_bytes) {
  const char* payload = value_bytes == 0 ? "_keys" : value_bytes == 4 ? "_pairs32" : "_pairs64";
  return own_kernel(join("radix_sort_", is_float(key) ? "f" : "u", 8 * size_of(key), payload));
}

abi::u64 flip_for(Type key, Order order) {
  const abi::u64 sign = key == Type::i32   ? abi::u64{1} << 31
                        : key == Type::i64 ? abi::u64{1} << 63
                                           : 0;
  return order == Order::descending ? ~sign : sign;
}

void check_companion(const char* caller, const char* name, const Range& keys, const Range& other) {
  if (other.size != keys.size)
    fail(caller, ": there are ", keys.size, " keys but ", other.size, " ", name,
         "; the lengths must be equal");
  if (keys.size > 0 && other.device != keys.device)
    fail(caller, ": the keys are on ", keys.device, " but the ", name, " are on ", other.device,
         "; copy them there first");
  check_memory(caller, name, other);
  if (overlap(keys, other))
    fail(caller, ": the ", name, " overlap the keys; they must be separate");
}

/// With `keep_keys`, it sorts a copy of them.
void sort_ranges(QueueState& queue, Range keys, Range values, Order order, bool keep_keys) {
  queue.note(keys, Use::read);
  if (!keep_keys) queue.note(keys, Use::write);
  queue.note(values, Use::write);
  const int key_bytes = static_cast<int>(size_of(keys.type));
  const int value_bytes = values.data != nullptr ? static_cast<int>(size_of(values.type)) : 0;
  const Kernel& kernel = kernel_for(keys.type, value_bytes);
  abi::SortJob job{};
  job.n = static_cast<abi::i64>(keys.size);
  job.flip = flip_for(keys.type, order);
  job.threads = threads_for(keys.bytes() / 2);

  Call call;
  call.n = keys.size;
  const GpuPlan plan = queue.gpu() != nullptr
                           ? sort_family.gpu_plan(kernel.code, call, queue.gpu()->properties())
                           : GpuPlan{};
  const std::size_t state_bytes =
      queue.gpu() != nullptr ? plan.scratch.work : job.threads * sizeof(abi::u64[abi::sort_radix]);
  const std::size_t copies = keep_keys ? 2 : 1;
  auto* scratch = static_cast<char*>(
      queue
          .scratch(Area::work, copies * padded(keys.bytes()) + padded(values.bytes()) + state_bytes)
          .data());
  job.keys[0] = keep_keys ? scratch + padded(keys.bytes()) : keys.data;
  job.keys[1] = scratch;
  job.values[0] = values.data;
  job.values[1] = scratch + copies * padded(keys.bytes());
  job.state = scratch + copies * padded(keys.bytes()) + padded(values.bytes());

  if (keep_keys) {
    copy_bytes(queue, job.keys[0], keys.data, keys.bytes());
    run_step(queue, values.size, skeleton::Count{static_cast<abi::i64*>(values.data)});
  }
  if (queue.gpu() == nullptr) {
    queue.on_cpu([job, entry = kernel.code.cpu[cpu_isa()]]() {
      abi::SortJob now = job;
      now.threads = std::min(job.threads, cpu_threads());
      entry(&now, nullptr);
    });
    return;
  }
  const Geometry digit = plan.passes[1].geometry;
  if (digit.threads == 0) return launch(queue, kernel, plan.passes[0], job);
  job.counts = queue.scratch(Area::counters, plan.scratch.counters).data();
  job.items = plan.grain;
  job.tiles = static_cast<abi::i32>(digit.blocks);
  launch(queue, kernel, plan.passes[0], job);
  for (job.digit = 0; job.digit < key_bytes; ++job.digit)
    launch(queue, kernel, plan.passes[1], job);
}

}  // namespace

void sort(Queue* queue, Range keys, const Range* values, Order order) {
  check_memory("sort", "keys", keys);
  if (values != nullptr) check_companion("sort_by_key", "values", keys, *values);
  if (keys.size > 0)
    sort_ranges(queue_on(queue, keys.device, "sort"), keys, values != nullptr ? *values : Range{},
                order, false);
}

void argsort(Queue* queue, Range keys, Range indices, Order order) {
  check_memory("argsort", "keys", keys);
  check_companion("argsort", "indices", keys, indices);
  if (keys.size > 0)
    sort_ranges(queue_on(queue, keys.device, "argsort"), keys, indices, order, true);
}

}  // namespace kiln::detail
