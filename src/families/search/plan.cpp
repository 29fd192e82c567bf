#include <algorithm>
#include <bit>

#include "families/search/tuning.hpp"
#include "runtime/operands.hpp"
#include "runtime/threads.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

std::size_t tile(const Code& code, Backend backend) {
  return backend == Backend::cpu ? tuning::cpu_usual_chunk : tuning::search_tile(*code.shape);
}

/// The row's first searched vector is the one that is staged.
GpuPlan gpu_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  const Range& sorted = find_argument(call, &Parameter::searched)->range;
  const std::size_t most = std::min(tuning::most_pivot_bytes, std::bit_floor(gpu.shared_bytes));
  const auto pivot_bytes = [&](std::size_t wanted) {
    return std::clamp<std::size_t>(std::bit_ceil(std::min(sorted.bytes() + 1, wanted)), 256, most);
  };
  if (call.n <= tuning::most_short_searches) {
    constexpr int threads = tuning::short_search_threads;
    const std::size_t bytes = pivot_bytes(threads * size_of(sorted.type));
    return {{{{blocks_for(call.n, threads), threads, bytes, most}}}, {}, 1};
  }
  const bool is_packed = call.n >= tuning::least_packed_searches;
  const int threads = is_packed ? tuning::search_threads : tuning::search_threads / 2;
  const std::size_t blocks = blocks_for(call.n, is_packed ? tile(code, Backend::cuda) : threads);
  const std::size_t searches = call.n / std::min<std::size_t>(blocks, gpu.sm_count);
  const std::size_t bytes = pivot_bytes(is_packed ? searches * tuning::pivot_bytes_per_search
                                                  : threads * size_of(sorted.type));
  const int blocks_per_sm =
      tuning::search_blocks_per_sm * bytes < most ? tuning::search_blocks_per_sm : 1;
  return {
      {{{blocks, threads, bytes, most}, "", is_packed ? blocks_per_sm : 0}}, {}, is_packed ? 0 : 1};
}

/// A search reads a few lines of memory.
CpuPlan cpu_plan(const Code& /*code*/, const Call& call) {
  const std::size_t keys = find_argument(call, &Parameter::searched)->range.size;
  const std::size_t traffic = 64 * call.n;
  const bool pays = keys >= tuning::cpu_least_directed_keys && keys >> 32 == 0 &&
                    keys * most_threads_for(traffic) <= tuning::cpu_most_keys_per_search * call.n;
  const std::size_t ranges = pays ? std::min({keys, call.n, tuning::cpu_most_ranges}) : 0;
  return {pays ? (ranges + 1) * sizeof(abi::u32) : 0, traffic, int(ranges)};
}

}  // namespace

KILN_API extern constinit const Family search_family{.name = "search",
                                                     .gpu_plan = gpu_plan,
                                                     .cpu_plan = cpu_plan,
                                                     .tile = tile,
                                                     .takes_length = true};

}  // namespace kiln::detail
