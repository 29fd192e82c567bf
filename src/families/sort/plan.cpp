#include "families/sort/host/plan.hpp"

#include <algorithm>

#include "families/sort/tuning.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

std::size_t tile(const Code& code, Backend /*backend*/) {
  return tuning::sort_tiling(code.shape->widest, code.size).tile();
}

/// A first pass counts every digit, and the second runs once for each.
GpuPlan gpu_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  const int key_bytes = code.shape->widest;
  const auto shared_bytes = [&](tuning::SortTiling tiling) {
    return std::size_t(tiling.shared_bytes(key_bytes, code.size));
  };
  const tuning::SortTiling longer = tuning::long_sort_tiling(key_bytes, code.size);
  const bool is_long = key_bytes >= 4 && key_bytes + code.size > 4 &&
                       call.n >= tuning::least_long_sort && shared_bytes(longer) < gpu.shared_bytes;
  const tuning::SortTiling tiling = is_long ? longer : tuning::sort_tiling(key_bytes, code.size);
  const std::size_t items = std::clamp<std::size_t>(
      blocks_for(call.n, std::size_t{tuning::sort_spread_tiles} * tiling.threads),
      tuning::sort_least_items, tiling.items);
  const std::size_t tiles = blocks_for(call.n, items * tiling.threads);
  const Pass count{{blocks_for(call.n, tuning::sort_count_tile), tuning::sort_count_threads},
                   "_count",
                   tuning::sort_count_blocks_per_sm};
  const Pass digit{{tiles, tiling.threads, shared_bytes(tiling)}, is_long ? "_long" : ""};
  const std::size_t status = skeleton::sort_status_bytes(abi::i64(call.n), abi::i64(tiles));
  return {{count, digit}, {.work = sizeof(abi::SortState) + status}, int(items)};
}

}  // namespace

constinit const Family sort_family{
    .name = "sort", .front_end = "kiln::sort", .gpu_plan = gpu_plan, .tile = tile};

}  // namespace kiln::detail
