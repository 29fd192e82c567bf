#include "families/hash/host/plan.hpp"

#include "families/hash/tuning.hpp"
#include "runtime/fail.hpp"
#include "runtime/operands.hpp"

namespace kiln::detail {

namespace tuning = skeleton::tuning;

constinit const Family hash_family{.name = "hash", .front_end = "kiln::HashMap"};

Pass pass_of(const abi::HashJob& job, std::size_t parts, std::size_t slot_bytes) {
  const Geometry direct{blocks_for(job.n, tuning::hash_threads), tuning::hash_threads};
  const std::size_t part_size = job.from.entries != nullptr ? job.from.room : job.n;
  const std::size_t per_block = tuning::partition_size(int(slot_bytes));
  switch (job.step) {
    case abi::HashStep::insert:
    case abi::HashStep::combine:
      return {direct, "_insert", job.from.entries != nullptr ? 0 : tuning::insert_blocks_per_sm};
    case abi::HashStep::find: return {direct, "_find"};
    case abi::HashStep::erase: return {direct, "_erase"};
    case abi::HashStep::extract: return {direct, "_extract"};
    case abi::HashStep::partition:
      return {{parts * blocks_for(part_size, per_block), tuning::partition_threads}, "_partition"};
    case abi::HashStep::build: return {{parts, tuning::build_threads}, "_build"};
  }
  __builtin_unreachable();
}

void TableOperand::pack(const Kernel& kernel, Words& words) const {
  if (!is_default_variant) {
    fail(kernel.pattern,
         ": a fused row takes only the default hash variant; leave HashOptions::variant unset");
  }
  words.put(layout);
}

void TableOperand::note(QueueState& queue, Use use) const {
  queue.note(layout.slots, use);
  queue.note(layout.counts, use);
}

}  // namespace kiln::detail
