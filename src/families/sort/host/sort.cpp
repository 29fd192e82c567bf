#include <algorithm>
#include <kiln/sort.hpp>

#include "families/sort/host/plan.hpp"
#include "runtime/basic_steps.hpp"
#include "runtime/fail.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

std::size_t padded(std::size_t bytes) { return blocks_for(bytes, 256) * 256; }

const Kernel& kernel_for(Type key, std::size_t value_bytes) {
  const char* payload = value_bytes == 0 ? "_keys" : value_bytes == 4 ? "_pairs32" : "_pairs64";
  return own_kernel(join("radix_sort_", sorted_as(key), payload));
}

std::size_t value_bytes_of(const Range& values) {
  return values.data != nullptr ? size_of(values.type) : 0;
}

GpuPlan plan_for(QueueState& queue, const Kernel& kernel, std::size_t n) {
  Call call;
  call.n = n;
  return sort_family.gpu_plan(kernel.code, call, queue.gpu()->properties());
}

int threads_for_keys(Type key, std::size_t n) { return threads_for(n * size_of(key) / 2); }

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
  const std::size_t copy = keep_keys ? padded(keys.bytes()) : 0;
  const std::size_t bytes = sort_scratch_bytes(queue, keys.type, value_bytes_of(values), keys.size);
  const auto held = queue.scratch(Area::work, copy + bytes);
  char* scratch = held.get();
  if (keep_keys) {
    copy_bytes(queue, scratch, keys.data, keys.bytes());
    keys.data = scratch;
    run_step(queue, values.size, skeleton::Count{static_cast<abi::i64*>(values.data)});
  }
  sort_in(queue, scratch + copy, keys, values, order);
}

}  // namespace

Type sorted_as(Type key) {
  return key == Type::i32 ? Type::u32 : key == Type::i64 ? Type::u64 : key;
}

abi::u64 flip_for(Type key, Order order) {
  const abi::u64 sign = sorted_as(key) != key ? abi::u64{1} << (8 * size_of(key) - 1) : 0;
  return order == Order::descending ? ~sign : sign;
}

std::size_t sort_scratch_bytes(QueueState& queue, Type key, std::size_t value_bytes,
                               std::size_t n) {
  const std::size_t state = queue.gpu() != nullptr
                                ? plan_for(queue, kernel_for(key, value_bytes), n).scratch.work
                                : threads_for_keys(key, n) * sizeof(abi::u64[abi::sort_radix]);
  return padded(n * size_of(key)) + padded(n * value_bytes) + state;
}

void sort_in(QueueState& queue, char* scratch, Range keys, Range values, Order order) {
  const Kernel& kernel = kernel_for(keys.type, value_bytes_of(values));
  abi::SortJob job{};
  job.n = static_cast<abi::i64>(keys.size);
  job.flip = flip_for(keys.type, order);
  job.threads = threads_for_keys(keys.type, keys.size);
  job.keys[0] = keys.data;
  job.keys[1] = scratch;
  job.values[0] = values.data;
  job.values[1] = scratch + padded(keys.bytes());
  job.state = scratch + padded(keys.bytes()) + padded(values.bytes());
  if (queue.gpu() == nullptr) {
    queue.on_cpu([job, entry = kernel.code.cpu[cpu_isa()]]() {
      abi::SortJob now = job;
      now.threads = std::min(job.threads, cpu_threads());
      entry(&now, nullptr);
    });
    return;
  }
  const GpuPlan plan = plan_for(queue, kernel, keys.size);
  const Geometry digit = plan.passes[1].geometry;
  if (digit.threads == 0) return launch(queue, kernel, plan.passes[0], job);
  const auto counts = queue.scratch(Area::counters, plan.scratch.counters);
  job.counts = counts.get();
  job.items = plan.grain;
  job.tiles = static_cast<abi::i32>(digit.blocks);
  launch(queue, kernel, plan.passes[0], job);
  for (job.digit = 0; job.digit < int(size_of(keys.type)); ++job.digit)
    launch(queue, kernel, plan.passes[1], job);
}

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
