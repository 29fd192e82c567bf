#include "families/reduce/tuning.hpp"
#include "kernels/scratch.hpp"
#include "runtime/family.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

std::size_t tile(const Code& code, Backend backend) {
  return backend == Backend::cpu ? tuning::cpu_usual_chunk : tuning::reduce_tile(*code.shape);
}

/// The scratch is that of the largest grid, so that it does not grow with the input.
GpuPlan gpu_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  const std::size_t tiles = blocks_for(call.n, tile(code, Backend::cuda));
  const abi::Shape& shape = *code.shape;
  const bool only_reads_l2 = shape.stored == 0 && !shape.gathers && shape.loaded > 0 &&
                             call.n * shape.loaded <= gpu.l2_bytes;
  const bool is_alone = tiles <= tuning::reduce_alone_tiles;
  const std::size_t spread_blocks =
      blocks_for(call.n, std::size_t{tuning::reduce_threads} * tuning::pack(shape.widest));
  const bool spreads = !is_alone && spread_blocks <= std::size_t(gpu.sm_count);
  const std::size_t blocks = spreads ? spread_blocks : tiles;
  const Pass pass{.geometry = {is_alone ? 1 : blocks, tuning::reduce_threads},
                  .blocks_per_sm = only_reads_l2 ? 1 : tuning::reduce_blocks_per_sm};
  const skeleton::PostedTotals totals{abi::u32(tuning::reduce_blocks_per_sm * gpu.sm_count)};
  return {{pass}, {.counters = totals.end(code.shape->state)}, spreads ? 1 : 0};
}

CpuPlan cpu_plan(const Code& code, const Call& /*call*/) {
  return {.scratch = skeleton::chunk_totals_bytes(code.shape->state)};
}

}  // namespace

KILN_API extern constinit const Family reduce_family{
    .name = "reduce",
    .gpu_plan = gpu_plan,
    .cpu_plan = cpu_plan,
    .tile = tile,
    .takes_length = true,
    .chain = {"map_reduce", Role::result, false, &FoldCode::reduce}};

}  // namespace kiln::detail
