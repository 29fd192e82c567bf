#include "families/map/tuning.hpp"
#include "runtime/family.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

std::size_t tile(const Code& code, Backend backend) {
  return backend == Backend::cpu ? tuning::cpu_usual_chunk : tuning::map_tile(*code.shape);
}

GpuPlan gpu_plan(const Code& code, const Call& call, const GpuProperties& /*gpu*/) {
  return {{{{blocks_for(call.n, tile(code, Backend::cuda)), tuning::map_threads}}}};
}

}  // namespace

KILN_API extern constinit const Family map_family{
    .name = "map", .gpu_plan = gpu_plan, .tile = tile, .takes_length = true, .chain = {"map"}};

}  // namespace kiln::detail
