#include "families/grid/tuning.hpp"
#include "families/segments/host/width.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

/// `code.size` is the row's `at_once`.
std::size_t tile(const Code& code, Backend backend) {
  return backend == Backend::cpu ? tuning::cpu_grid_tile : tuning::grid_threads * code.size;
}

/// The grain is the number of whole rows between two elements of a thread.
GpuPlan gpu_plan(const Code& code, const Call& call, const GpuProperties& /*gpu*/) {
  const Geometry geometry{blocks_for(call.n, tile(code, Backend::cuda)), tuning::grid_threads};
  return {.passes = {{geometry}}, .grain = int(tuning::grid_threads / width_of(call).width)};
}

GpuPlan tiles_plan(const Code& code, const Call& call, const GpuProperties& /*gpu*/) {
  const auto [width, height] = width_of(call);
  const std::size_t blocks = blocks_for(width, tuning::tile_columns) *
                             blocks_for(height, std::size_t{tuning::tile_rows_a_step} * code.size);
  return {.passes = {{{blocks, tuning::grid_threads}}}};
}

}  // namespace

KILN_API extern constinit const Family grid_family{
    .name = "grid", .gpu_plan = gpu_plan, .tile = tile, .pack_own = pack_width};

KILN_API extern constinit const Family tiles_family{.name = "grid",
                                                    .skeleton = "tiles",
                                                    .gpu_plan = tiles_plan,
                                                    .tile = tile,
                                                    .pack_own = pack_width};

}  // namespace kiln::detail
