// Checks and launches a partition.
#include <bit>
#include <kiln/partition.hpp>

#include "families/partition/host/plan.hpp"
#include "families/sort/host/keys.hpp"

namespace kiln::detail {

namespace tuning = skeleton::tuning;

void partition_in(const Workspace& work, std::size_t element_bytes, skeleton::PartitionJob job) {
  static constinit KernelsByType kernels("partition");
  constexpr Type words[] = {Type::u8, Type::u16, Type::u32, Type::u64};
  const Kernel& kernel = kernels[words[std::countr_zero(element_bytes)]];
  if (!work.on_gpu()) return work.run_on_cpu(kernel, job, 2 * job.n * element_bytes);
  constexpr int threads = tuning::partition_tile_threads;
  constexpr int pack = 4;
  job.items = pack * tuning::packs_for(job.n, threads * pack,
                                       tuning::partition_items(int(element_bytes)) / pack);
  const std::size_t tiles =
      blocks_for(std::max<abi::i64>(job.n, 1), std::size_t{threads} * job.items);
  job.look_back = work.look_back(tiles, sizeof(abi::i64));
  work.launch(kernel, {{tiles, threads}}, job);
}

void partition(Queue* queue, Range values, Range flags, Range selected, Range rejected,
               Range count) {
  CheckedCall call("partition");
  call.reads("values", values);
  call.reads("flags", flags).of_type(Type::boolean).as_long_as("values", values);
  call.writes("selected elements", selected).of_type(values.type).as_long_as("values", values);
  call.writes("rejected elements", rejected).of_type(values.type).as_long_as("values", values);
  QueueState& on = call.writes_count(count).begin(queue, true);
  partition_in({Carving(nullptr), on}, size_of(values.type),
               {values.data,
                static_cast<const abi::u8*>(flags.data),
                selected.data,
                rejected.data,
                static_cast<abi::i64*>(count.data),
                abi::i64(values.size),
                on.length,
                {},
                0,
                0});
}

}  // namespace kiln::detail
