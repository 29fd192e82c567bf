// How a GPU shares out segments of one width.
#include <algorithm>
#include <bit>

#include "families/segments/host/width.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

std::size_t element_cost(const Code& code) {
  return code.shape->widest < 8 ? 1 : tuning::width_wide_cost;
}

/// `code.size` is the number of phases.
GpuPlan split_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  const std::size_t width = width_of(call).width;
  const std::size_t count = width_of(call).count;
  if (count == 0) return {};
  const std::size_t fair = call.n / gpu.sm_count;
  const std::size_t busiest = blocks_for(count, gpu.sm_count) * width;
  if (busiest <= fair + fair / 4 + tuning::split_launches_cost / element_cost(code))
    return {{{{count, tuning::widths_threads}, "_split"}}, {}, 1};

  const std::size_t each = tuning::split_packs(*code.shape) * tuning::pack(code.shape->widest);
  const std::size_t share = std::min<std::size_t>(fair / 2, tuning::usual_split_piece);
  const std::size_t threads = std::clamp<std::size_t>(
      std::bit_ceil(share / each), tuning::least_split_threads, tuning::most_split_threads);
  const std::size_t steps = blocks_for(share + 1, threads * each);
  const std::size_t pieces =
      std::clamp<std::size_t>(blocks_for(width, steps * threads * each), 2, threads);
  GpuPlan plan{{}, {.work = count * pieces * skeleton::totals_bytes(*code.shape)}, int(pieces)};
  std::fill_n(plan.passes, code.size + 1, Pass{{count * pieces, int(threads)}, "_split"});
  return plan;
}

}  // namespace

/// Takes the kernel that wastes least on slots past a segment's end, on folds across threads, and
/// on an idle GPU.
GpuPlan widths_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  constexpr const char* entries[] = {"", "_medium", "_long"};
  const std::size_t width = width_of(call).width;
  const std::size_t count = width_of(call).count;
  const std::size_t pack = tuning::pack(code.shape->widest);
  GpuPlan best{};
  std::size_t least_cost = SIZE_MAX;
  for (int kernel = 0; kernel < int(std::size(entries)); ++kernel) {
    const std::size_t slots = tuning::width_packs(*code.shape, kernel) * pack;
    const std::size_t needed = blocks_for(width, slots);
    const std::size_t group = needed <= 32 ? std::bit_ceil(needed) : 32 * blocks_for(needed, 32);
    const std::size_t busy = count * group / gpu.sm_count;
    const std::size_t cost = (slots * element_cost(code) + tuning::width_thread_cost +
                              (group > 32 ? tuning::width_barrier_cost : 0)) *
                             (std::max(busy, group) + tuning::width_idle_threads);
    // Fewer threads than these would use only a part of each sector that a load or a store touches.
    const bool is_scattered = kernel > 0 && group < (width % pack == 0 ? 2 : 8UL * kernel);
    if (group > tuning::widths_threads || is_scattered || cost >= least_cost) continue;
    const bool are_many = busy >= tuning::least_many_width_threads;
    const int threads = group > 32 ? int(group) : tuning::few_width_threads * (are_many ? 2 : 1);
    best = {{{{blocks_for(count * group, threads), threads}, entries[kernel]}}, {}, int(group)};
    least_cost = cost;
  }
  return best.grain > 0 ? best : split_plan(code, call, gpu);
}

}  // namespace kiln::detail
