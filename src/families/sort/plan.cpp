#include "families/sort/host/plan.hpp"

#include "families/sort/tuning.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

std::size_t tile(const Code& code, Backend /*backend*/) {
  return std::size_t{tuning::sort_threads} * tuning::sort_items(code.shape->widest, code.size);
}

/// The first pass counts every digit; the second runs once for each.
GpuPlan gpu_plan(const Code& code, const Call& call, const GpuProperties& /*gpu*/) {
  const std::size_t tiles = blocks_for(call.n, tile(code, Backend::cuda));
  const Pass count{{blocks_for(call.n, tuning::sort_count_tile), tuning::sort_count_threads},
                   "_count",
                   tuning::sort_count_blocks_per_sm};
  return {{count, {{tiles, tuning::sort_threads}}},
          {.work = abi::SortState::bytes(abi::i64(call.n), tiles)}};
}

}  // namespace

constinit const Family sort_family{
    .name = "sort", .front_end = "kiln::sort", .gpu_plan = gpu_plan, .tile = tile};

}  // namespace kiln::detail
