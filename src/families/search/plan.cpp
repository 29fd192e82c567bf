#include "families/search/tuning.hpp"
#include "runtime/family.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

std::size_t tile(const Code& code, Backend backend) {
  return backend == Backend::cpu ? tuning::cpu_least_chunk : tuning::search_tile(*code.shape);
}

GpuPlan gpu_plan(const Code& code, const Call& call, const GpuProperties& /*gpu*/) {
  return {{{{blocks_for(call.n, tile(code, Backend::cuda)), tuning::search_threads},
            "",
            tuning::search_blocks_per_sm}}};
}

/// A search reads a few lines of memory.
CpuPlan cpu_plan(const Code& /*code*/, const Call& call) { return {.more_traffic = 64 * call.n}; }

}  // namespace

KILN_API extern constinit const Family search_family{.name = "search",
                                                     .gpu_plan = gpu_plan,
                                                     .cpu_plan = cpu_plan,
                                                     .tile = tile,
                                                     .takes_length = true};

}  // namespace kiln::detail
