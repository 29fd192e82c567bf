#include <algorithm>
#include <array>
#include <atomic>
#include <kiln/sort.hpp>

#include "families/sort/host/plan.hpp"
#include "families/sort/tuning.hpp"
#include "runtime/basic_steps.hpp"
#include "runtime/fail.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

GpuPlan plan_for(QueueState& queue, const Kernel& kernel, std::size_t n) {
  Call call;
  call.n = n;
  return sort_family.gpu_plan(kernel.code, call, queue.gpu()->properties());
}

std::size_t traffic_of(Type key, std::size_t n) { return n * size_of(key) / 2; }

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

std::size_t radix_sort_bytes(QueueState& queue, const Sorting& sorting) {
  const std::size_t n = sorting.n;
  const std::size_t state =
      queue.gpu() != nullptr
          ? plan_for(queue, sort_kernel(sorting.key, sorting.value_bytes), n).scratch.work
          : most_threads_for(traffic_of(sorting.key, n)) * sizeof(abi::u64[abi::sort_radix]);
  return padded(n * size_of(sorting.key)) + padded(n * sorting.value_bytes) + state;
}

void sort_in_place(QueueState& queue, char* scratch, const Sorting& sorting,
                   const abi::Records& records) {
  const Kernel& kernel = sort_kernel(sorting.key, sorting.value_bytes);
  const std::size_t traffic = traffic_of(sorting.key, sorting.n);
  const std::size_t key_bytes = padded(sorting.n * size_of(sorting.key));
  abi::SortJob job{};
  job.n = static_cast<abi::i64>(sorting.n);
  job.flip = flip_for(sorting.key, sorting.order);
  job.threads = most_threads_for(traffic);
  job.keys[0] = records.keys;
  job.keys[1] = scratch;
  job.values[0] = records.values;
  job.values[1] = scratch + key_bytes;
  job.state = scratch + key_bytes + padded(sorting.n * sorting.value_bytes);
  if (queue.gpu() == nullptr) {
    queue.on_cpu([job, traffic, entry = kernel.code.cpu[cpu_isa()]]() {
      abi::SortJob now = job;
      now.threads = std::min(job.threads, threads_for(traffic));
      entry(&now, nullptr);
    });
    return;
  }
  const GpuPlan plan = plan_for(queue, kernel, sorting.n);
  const auto counts = queue.scratch(Area::counters, plan.scratch.counters);
  job.counts = counts.get();
  job.items = plan.grain;
  job.tiles = static_cast<abi::i32>(plan.passes[1].geometry.blocks);
  launch(queue, kernel, plan.passes[0], job);
  for (job.digit = 0; job.digit < int(size_of(sorting.key)); ++job.digit)
    launch(queue, kernel, plan.passes[1], job);
}

bool is_merged(const QueueState& queue, const Sorting& sorting) {
  return queue.gpu() != nullptr && sorting.n <= tuning::most_merged(int(size_of(sorting.key)));
}

/// Where a sort in place finds one array: in `from` or `to` if either will do, and else in scratch.
struct Lodging {
  void* from;
  void* to;
  void* place;
  std::size_t width;
  std::size_t scratch_bytes;

  Lodging(const Sorting& sorting, void* abi::Records::* array, std::size_t bytes)
      : from(sorting.from.*array),
        to(sorting.to.*array),
        place(sorting.may_spoil             ? from
              : sorting.wanted == sorting.n ? to
                                            : nullptr),
        width(bytes),
        scratch_bytes(place == nullptr && !sorting.may_spoil ? padded(sorting.n * bytes) : 0) {}

  void copy(QueueState& queue, void* target, const void* source, std::size_t n) const {
    if (width == 0 || target == nullptr || target == source) return;
    if (source == nullptr) run_step(queue, n, skeleton::Count{static_cast<abi::i64*>(target)});
    else run_step(queue, n, skeleton::Permute{target, source, nullptr, width == 8});
  }
};

std::array<Lodging, 2> lodgings_of(const Sorting& sorting) {
  return {Lodging(sorting, &abi::Records::keys, size_of(sorting.key)),
          Lodging(sorting, &abi::Records::values, sorting.value_bytes)};
}

void sort_ranges(QueueState& queue, const Range& keys, const Range& values,
                 const Sorting& sorting) {
  queue.note(keys, Use::read);
  if (sorting.to.keys != nullptr) queue.note(keys, Use::write);
  queue.note(values, Use::write);
  const auto scratch = queue.scratch(Area::work, sort_scratch_bytes(queue, sorting));
  sort_in(queue, scratch.get(), sorting);
}

}  // namespace

Type sorted_as(Type key) {
  return key == Type::i32 ? Type::u32 : key == Type::i64 ? Type::u64 : key;
}

abi::u64 flip_for(Type key, Order order) {
  const abi::u64 sign = sorted_as(key) != key ? abi::u64{1} << (8 * size_of(key) - 1) : 0;
  return order == Order::descending ? ~sign : sign;
}

const Kernel& sort_kernel(Type key, std::size_t value_bytes) {
  static std::atomic<const Kernel*> found[4][3];
  auto& kernel = found[key_kind(key)][value_bytes / 4];
  const char* payload = value_bytes == 0 ? "_keys" : value_bytes == 4 ? "_pairs32" : "_pairs64";
  if (kernel == nullptr) kernel = &own_kernel(join("radix_sort_", sorted_as(key), payload));
  return *kernel;
}

std::size_t sort_scratch_bytes(QueueState& queue, const Sorting& sorting) {
  if (is_merged(queue, sorting)) return merge_sort_bytes(sorting);
  const auto [keys, values] = lodgings_of(sorting);
  return keys.scratch_bytes + values.scratch_bytes + radix_sort_bytes(queue, sorting);
}

void sort_in(QueueState& queue, char* scratch, const Sorting& sorting) {
  if (is_merged(queue, sorting)) return merge_sort(queue, scratch, sorting);
  auto arrays = lodgings_of(sorting);
  for (Lodging& array : arrays) {
    if (array.scratch_bytes > 0)
      array.place = std::exchange(scratch, scratch + array.scratch_bytes);
    array.copy(queue, array.place, array.from, sorting.n);
  }
  sort_in_place(queue, scratch, sorting, {arrays[0].place, arrays[1].place});
  for (const Lodging& array : arrays) array.copy(queue, array.to, array.place, sorting.wanted);
}

void sort(Queue* queue, Range keys, const Range* values, Order order) {
  check_memory("sort", "keys", keys);
  if (values != nullptr) check_companion("sort_by_key", "values", keys, *values);
  if (keys.size == 0) return;
  const Range carried = values != nullptr ? *values : Range{};
  const abi::Records records{keys.data, carried.data};
  sort_ranges(queue_on(queue, keys.device, "sort"), keys, carried,
              {keys.type, keys.size, values != nullptr ? size_of(values->type) : 0, order, records,
               records});
}

void argsort(Queue* queue, Range keys, Range indices, Order order) {
  check_memory("argsort", "keys", keys);
  check_companion("argsort", "indices", keys, indices);
  if (keys.size == 0) return;
  sort_ranges(
      queue_on(queue, keys.device, "argsort"), keys, indices,
      {keys.type, keys.size, sizeof(abi::i64), order, {keys.data}, {nullptr, indices.data}});
}

}  // namespace kiln::detail
