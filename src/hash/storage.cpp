#include "hash/storage.hpp"

#include "common/tuning.hpp"
#include "runtime/fail.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

bool is_odd_prime(std::uint64_t odd) {
  for (std::uint64_t divisor = 3; divisor * divisor <= odd; divisor += 2) {
    if (odd % divisor == 0) return false;
  }
  return true;
}

/// The least prime from `wanted` on that leaves 3 when divided by 4: see common/probing.hpp.
std::uint64_t bucket_count(std::uint64_t wanted) {
  constexpr std::uint64_t most = 4'294'967'291;
  if (wanted > most)
    fail("a hash table has at most ", most, " buckets, and this one needs ", wanted,
         "; split the data");
  std::uint64_t count = std::max<std::uint64_t>(wanted, 7) | 3;
  while (!is_odd_prime(count)) count += 4;
  return count;
}

const char* suffix_of(abi::HashStep step) {
  switch (step) {
    case abi::HashStep::find: return "_find";
    case abi::HashStep::erase: return "_erase";
    case abi::HashStep::extract: return "_extract";
    case abi::HashStep::partition: return "_partition";
    default: return "_insert";
  }
}

}  // namespace

HashStorage::HashStorage(QueueState& queue, const Kernel& kernel, std::size_t slots)
    : kernel_(kernel), slot_bytes_(std::string_view(kernel.type) == "u32" ? 8 : 16) {
  layout_.buckets = bucket_count(blocks_for(slots, kernel.code.size));
  slots_ = Buffer(this->slots() + marker_slots, slot_bytes_, queue.device());
  counts_ = Buffer(1, sizeof(abi::HashCounts), queue.device());
  layout_.slots = slots_.data();
  layout_.counts = static_cast<abi::HashCounts*>(counts_.data());
  clear(queue);
}

abi::HashCounts HashStorage::read_counts(QueueState& queue) const {
  return read_back(queue, layout_.counts);
}

void HashStorage::clear(QueueState& queue) const {
  set_bytes(queue, slots_.data(), 0xff, slots_.bytes());
  set_bytes(queue, counts_.data(), 0, counts_.bytes());
}

void HashStorage::run(QueueState& queue, abi::HashJob job) const {
  if (job.n == 0) return;
  job.table = layout_;
  if (queue.gpu() == nullptr) {
    queue.on_cpu([job, entry = kernel_.code.cpu[cpu_isa()]] {
      abi::HashJob now = job;
      now.threads = threads_for(32 * job.n);
      entry(&now, nullptr);
    });
    return;
  }
  const bool partitions = job.step == abi::HashStep::partition;
  const int threads = partitions ? tuning::partition_threads : tuning::hash_threads;
  const std::size_t per_block = partitions
                                    ? tuning::partition_bytes / slot_bytes_
                                    : threads * (job.cursors != nullptr ? tuning::hash_items : 1);
  launch(queue, gpu_function(*queue.gpu(), kernel_, suffix_of(job.step), threads),
         {blocks_for(job.n, per_block), threads}, job);
}

bool HashStorage::partition(QueueState& queue, abi::HashJob& job) const {
  // It pays once the table is well beyond L2 and the batch has several keys for each line of it.
  const std::size_t n = job.n;
  if (queue.gpu() == nullptr || slots_.bytes() < 2 * queue.gpu()->properties().l2_bytes ||
      n * 128 < slots_.bytes())
    return false;
  constexpr std::size_t block_keys = std::size_t{tuning::hash_threads} * tuning::hash_items;
  const std::size_t part_size = n / tuning::hash_parts / block_keys * block_keys;
  const std::size_t cursor_bytes = (tuning::hash_parts + 2) * sizeof(abi::u64);
  const std::size_t places =
      part_size * (tuning::hash_parts - 1) + n;  // At least one part fills before all else spills.
  if (part_size == 0 || slot_bytes_ > std::size_t{job.key_bytes} + job.value_bytes) return false;
  char* scratch = nullptr;
  try {
    scratch =
        static_cast<char*>(queue.scratch(Area::work, cursor_bytes + places * slot_bytes_).data());
  } catch (const Error&) {
    return false;
  }
  set_bytes(queue, scratch, 0, cursor_bytes);
  job.cursors = reinterpret_cast<abi::u64*>(scratch);
  job.pairs = scratch + cursor_bytes;
  job.part_size = static_cast<abi::i64>(part_size);
  job.step = abi::HashStep::partition;
  run(queue, job);
  job.n = job.part_size * tuning::hash_parts + abi::i64(tuning::hash_spill_blocks * block_keys);
  return true;
}

void HashStorage::insert(QueueState& queue, abi::HashJob job) const {
  if (job.values != nullptr) partition(queue, job);
  job.step = abi::HashStep::insert;
  run(queue, job);
}

void HashStorage::take_entries(QueueState& queue, const HashStorage& from) const {
  abi::HashJob job{};
  job.step = abi::HashStep::insert;
  job.merge = abi::Merge::keep;
  job.pairs = from.slots_.data();
  job.n = static_cast<abi::i64>(from.slots() + marker_slots);
  run(queue, job);
}

}  // namespace kiln::detail
