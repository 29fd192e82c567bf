#include <algorithm>
#include <bit>

#include "families/search/tuning.hpp"
#include "runtime/operands.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

std::size_t tile(const Code& code, Backend backend) {
  return backend == Backend::cpu ? tuning::cpu_usual_chunk : tuning::search_tile(*code.shape);
}

/// The row's first searched vector is the one that is staged.
GpuPlan gpu_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  const Range& sorted = find_argument(call, &Parameter::searched)->range;
  const std::size_t tiles = blocks_for(call.n, tile(code, Backend::cuda));
  const std::size_t searches = call.n / std::min<std::size_t>(tiles, gpu.sm_count);
  const std::size_t most = std::min(tuning::most_pivot_bytes, std::bit_floor(gpu.shared_bytes));
  const std::size_t wanted =
      std::min(sorted.bytes() + 1, searches * tuning::pivot_bytes_per_search);
  const std::size_t bytes = std::clamp<std::size_t>(std::bit_ceil(wanted), 256, most);
  const int blocks_per_sm =
      tuning::search_blocks_per_sm * bytes < most ? tuning::search_blocks_per_sm : 1;
  return {{{{tiles, tuning::search_threads, bytes, most}, "", blocks_per_sm}}};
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
