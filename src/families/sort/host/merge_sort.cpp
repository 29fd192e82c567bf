// The launches of cuda/merge.cuh.
#include <bit>
#include <cmath>

#include "families/sort/host/plan.hpp"
#include "families/sort/tuning.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

/// Short tiles are sorted sooner, so a long one must save a launch.
std::size_t tile_for(std::size_t n) {
  constexpr std::size_t most = tuning::most_merge_tile;
  if (n <= most) return std::max<std::size_t>(std::bit_ceil(n), 32);
  if (n > most * tuning::most_merge_ways) return most / 2;
  return std::max(std::bit_ceil(n) / tuning::most_merge_ways, most / 4);
}

/// A key searches every other run, so a longer input takes more launches, of fewer ways.
std::size_t ways_for(std::size_t n, std::size_t runs) {
  const std::size_t most = std::clamp<std::size_t>(tuning::most_searches / n,
                                                   tuning::merge_searches, tuning::most_merge_ways);
  int launches = 1;
  for (std::size_t reach = most; reach < runs; reach *= most) ++launches;
  std::size_t ways = 2;
  while (std::pow(ways, launches) < static_cast<double>(runs)) ++ways;
  return ways;
}

}  // namespace

void merge_sort(Workspace work, const Sorting& sorting) {
  const Kernel& kernel = sort_kernel(sorting.key, 0);
  const std::size_t n = sorting.n;
  abi::Records spares[2];
  for (abi::Records& spare : spares)
    spare = {work.take(n * size_of(sorting.key)), work.take(n * sorting.value_bytes),
             work.take(n * rank_bytes(sorting.key))};
  if (work.is_dry()) return;
  abi::MergeJob job{};
  job.to = sorting.from;
  job.length = sorting.length;
  job.flip = key_order(sorting.key, sorting.order).flip;
  job.n = int(n);
  job.value_bytes = int(sorting.value_bytes);
  std::size_t launches = 0;
  const auto make_runs = [&](std::size_t run, const Pass& pass) {
    const bool is_last = run >= n;
    job.from = job.to;
    job.to = is_last ? sorting.to : spares[launches++ % 2];
    job.wanted = int(is_last ? sorting.wanted : n);
    work.launch(kernel, pass, job);
    job.run = int(run);
  };
  const std::size_t tile = tile_for(n);
  make_runs(tile, {{blocks_for(n, tile), int(tile)}, "_tiles"});
  while (job.run < job.n) {
    const std::size_t ways = ways_for(n, blocks_for(n, job.run));
    job.ways = int(ways);
    job.team = int(std::bit_ceil(blocks_for(ways, tuning::merge_searches)));
    make_runs(job.run * ways,
              {{blocks_for(n, tuning::merge_threads / job.team), tuning::merge_threads}, "_merge"});
  }
}

}  // namespace kiln::detail
