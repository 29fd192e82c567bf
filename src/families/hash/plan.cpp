#include "families/hash/host/plan.hpp"

#include <algorithm>

#include "families/hash/tuning.hpp"
#include "runtime/basic_steps.hpp"
#include "runtime/fail.hpp"
#include "runtime/operands.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {

namespace tuning = skeleton::tuning;

constinit const Family hash_family{.name = "hash", .front_end = "kiln::HashMap"};

Pass pass_of(const abi::HashJob& job, std::size_t parts, std::size_t slot_bytes) {
  const std::size_t items = job.from.entries != nullptr ? 32UL * job.from.count : job.n;
  const Geometry direct{blocks_for(items, tuning::hash_threads), tuning::hash_threads};
  const std::size_t part_size = job.from.entries != nullptr ? job.from.room : job.n;
  const std::size_t per_block = tuning::partition_size(int(slot_bytes));
  switch (job.step) {
    case abi::HashStep::settle: return {direct, "_insert", tuning::settle_blocks_per_sm};
    case abi::HashStep::insert:
    case abi::HashStep::combine:
      return {direct, "_insert", job.from.entries != nullptr ? 0 : tuning::insert_blocks_per_sm};
    case abi::HashStep::find: {
      const auto steps =
          std::clamp<std::size_t>(items / tuning::finds_per_step, 1, tuning::most_find_steps);
      return {{blocks_for(direct.blocks, steps), tuning::hash_threads}, "_find"};
    }
    case abi::HashStep::erase: return {direct, "_erase"};
    case abi::HashStep::extract: return {direct, "_extract"};
    case abi::HashStep::partition:
      return {{parts * blocks_for(part_size, per_block), tuning::partition_threads}, "_partition"};
    case abi::HashStep::build: return {{parts, tuning::build_threads}, "_build"};
  }
  __builtin_unreachable();
}

bool fits_chip(std::size_t n, std::size_t slots, std::size_t slot_bytes) {
  return n > 0 && n <= tuning::on_chip_threads && slots * slot_bytes <= tuning::on_chip_table_bytes;
}

Pass on_chip_pass(std::size_t n, std::size_t slots, std::size_t slot_bytes) {
  const std::size_t warps = blocks_for(std::max(n, slots / tuning::on_chip_slots_per_thread), 32);
  const std::size_t key_and_rank = slot_bytes / 2 + sizeof(abi::u32);
  return {{1, int(std::min<std::size_t>(32 * warps, tuning::on_chip_threads)),
           (slots + abi::marker_slots) * key_and_rank},
          "_on_chip"};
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
  if (!queue.is_captured_by_caller()) return;
  // kiln cannot check the launches of that graph, so the graph checks itself.
  is_in_callers_graph = true;
  constexpr const char* outgrown =
      "a graph of yours ran on memory that the table has since left; capture again after it grows, "
      "or reserve room first";
  run_step(queue, 1,
           skeleton::RaiseIfSet{&layout.counts->retired, queue.faults().arm("HashMap", outgrown)});
}

}  // namespace kiln::detail
