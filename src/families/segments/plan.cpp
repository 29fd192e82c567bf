#include <algorithm>
#include <bit>

#include "families/segments/host/width.hpp"
#include "kernels/host/shape_of.hpp"
#include "kernels/scratch.hpp"
#include "runtime/fail.hpp"
#include "runtime/operands.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using abi::i64;

constexpr const char* bad_offsets =
    "the offsets fall, or lie outside the elements, or leave out an element that the row writes; "
    "check them";

/// The width or the offsets. Runs have neither.
const RawArgument* argument_for(const Call& call, Role role) {
  return find_argument(call, [=](const Parameter& parameter) { return parameter.role == role; });
}

/// For runs, the most that there can be.
std::size_t segment_count(const Call& call) {
  const char* row = call.kernel->pattern;
  if (const RawArgument* offsets = argument_for(call, Role::offsets)) {
    if (offsets->range.size == 0)
      fail(row, ": 'offsets' is empty; it needs one element more than there are segments");
    return offsets->range.size - 1;
  }
  return argument_for(call, Role::width) != nullptr ? width_of(call).count : call.n;
}

std::size_t output_length(const Call& call, const Parameter& output) {
  return is_end(output) ? segment_count(call) : call.n;
}

bool is_counted(const Parameter& output) { return is_end(output); }

void pack_own(QueueState& queue, const Call& call, Words& words) {
  const auto count = static_cast<i64>(segment_count(call));
  if (argument_for(call, Role::width) != nullptr) {
    pack_width(queue, call, words);
  } else if (const RawArgument* offsets = argument_for(call, Role::offsets)) {
    words.put(skeleton::Offsets{offsets->range.data, count, offsets->range.type == Type::i64,
                                queue.faults().arm(call.kernel->pattern, bad_offsets)});
  }
}

tuning::SegmentTiling tiling_of(const Code& code) { return {*code.shape, code.family->counts()}; }

std::size_t tile(const Code& code, Backend backend) {
  return backend == Backend::cpu ? tuning::cpu_segment_tile : tiling_of(code).tile();
}

/// A plan of no passes if that skeleton does not suit the call.
GpuPlan teams_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  if (argument_for(call, Role::offsets) == nullptr || code.shape->stored > 0 || code.shape->ordered)
    return {};
  const std::size_t count = segment_count(call);
  const std::size_t mean = call.n / std::max<std::size_t>(count, 1);
  const std::size_t most = mean < tuning::least_large_team_mean ? tuning::most_for_teams
                           : count < tuning::least_many_teams   ? tuning::most_for_large_teams
                                                                : tuning::most_for_many_teams;
  if (std::max(call.n, count) > most) return {};
  const std::size_t to_spare =
      std::min<std::size_t>(std::bit_floor(tuning::spare_team_threads / (count + 1)), 32);
  const std::size_t steps =
      std::clamp<std::size_t>(call.n / (std::size_t{tuning::teams_threads} * gpu.sm_count),
                              tuning::usual_team_steps, tuning::busy_team_steps);
  const std::size_t team = std::min<std::size_t>(
      std::max(std::bit_ceil(blocks_for(mean, steps)), to_spare), tuning::teams_threads);
  const std::size_t pieces = tuning::giant_pieces(i64(call.n));
  const std::size_t threads =
      pieces > 0 ? tuning::teams_threads : std::max<std::size_t>(team, tuning::teams_threads / 2);
  return {{{{pieces + blocks_for(count * team, threads), int(threads)}, "_teams"}},
          {.counters = pieces > 0 ? (pieces + 1) * skeleton::stretch_note_bytes(*code.shape) : 0},
          int(team)};
}

/// For runs, `code.size` is 2 if the row has the second pass of cuda/parking.cuh. The status has
/// room for two look-backs, each of a total, a count and a start.
GpuPlan flat_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  if (const GpuPlan teams = teams_plan(code, call, gpu); teams.grain > 0) return teams;
  constexpr int threads = tuning::segments_threads;
  constexpr int warps = threads / 32;
  const tuning::SegmentTiling tiling = tiling_of(code);
  const int packs = tuning::packs_for(i64(call.n), threads * tiling.width, tiling.packs) | 1;
  const std::size_t tiles =
      blocks_for(std::max<std::size_t>(call.n, 1), std::size_t(packs) * threads * tiling.width);
  const Pass main{{tiles, threads, std::size_t(warps) * tiling.warp_bytes()}};
  const auto status_for = [&](std::size_t blocks) {
    return 2 * skeleton::StatusLayout{abi::u32(blocks), code.shape->state + 24}.bytes();
  };
  const Geometry notes{blocks_for(tiles * warps + 1, threads), threads};
  if (code.family->counts() && code.size == 2 && tiles >= tuning::least_parking_tiles) {
    const std::size_t each = skeleton::stretch_note_bytes(*code.shape) +
                             tiling.most_parked() * tiling.planes * tiling.unit;
    return {{main, {notes, "_parked"}},
            {.work = tiles * warps * each, .status = status_for(tiles)},
            packs};
  }
  if (argument_for(call, Role::offsets) == nullptr)
    return {{main}, {.status = status_for(tiles)}, packs};
  const bool joins = code.shape->stored == 0;
  return {{{notes, "_firsts"}, main, joins ? Pass{notes, "_join"} : Pass{}},
          {.work = notes.blocks * threads * skeleton::stretch_note_bytes(*code.shape),
           .status = status_for(joins ? notes.blocks : tiles)},
          packs};
}

CpuPlan flat_cpu_plan(const Code& code, const Call& call) {
  return {.more_traffic = segment_count(call) * code.shape->ends};
}

CpuPlan widths_cpu_plan(const Code& code, const Call& call) {
  const i64 pieces = skeleton::pieces_of(width_of(call).width, tuning::cpu_segment_tile);
  return {.scratch = pieces > 1
                         ? segment_count(call) * (pieces + 1) * skeleton::totals_bytes(*code.shape)
                         : 0};
}

constexpr Family flat{.name = "segments",
                      .gpu_plan = flat_plan,
                      .cpu_plan = flat_cpu_plan,
                      .tile = tile,
                      .output_length = output_length,
                      .pack_own = pack_own};

}  // namespace

KILN_API extern constinit const Family segments_family = flat;

KILN_API extern constinit const Family runs_family = [] {
  Family runs = flat;
  runs.skeleton = "runs";
  runs.takes_length = true;
  runs.is_counted = is_counted;
  return runs;
}();

KILN_API extern constinit const Family widths_family = [] {
  Family widths = flat;
  widths.skeleton = "widths";
  widths.gpu_plan = widths_plan;
  widths.cpu_plan = widths_cpu_plan;
  return widths;
}();

}  // namespace kiln::detail
