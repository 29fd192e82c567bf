#include <algorithm>

#include "families/columns/tuning.hpp"
#include "families/segments/host/width.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

std::size_t tile(const Code& /*code*/, Backend backend) {
  return backend == Backend::cpu ? tuning::cpu_least_piece
                                 : tuning::columns_threads * tuning::columns_at_once;
}

/// A strip is cut until the GPU is full, or a thread would have under two batches of rows.
GpuPlan gpu_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  constexpr int threads = tuning::columns_threads;
  const auto [width, height] = width_of(call);
  const int strip = tuning::gpu_strip(width);
  const std::size_t strips = blocks_for(width, strip);
  const std::size_t rows_a_piece = std::size_t{2} * tuning::columns_at_once * (threads / strip);
  const std::size_t room = std::size_t{tuning::columns_blocks_per_sm} * gpu.sm_count;
  const std::size_t pieces =
      std::max<std::size_t>(std::min(room / strips, height / rows_a_piece), 1);
  if (pieces == 1) return {.passes = {{{strips, threads}}}, .grain = 1};
  return {.passes = {{{strips * pieces, threads}}, {{strips, threads}}},
          .scratch = {.work = pieces * width * code.shape->state},
          .grain = int(pieces)};
}

CpuPlan cpu_plan(const Code& code, const Call& call) {
  const auto [width, height] = width_of(call);
  const abi::i64 strips = skeleton::divide_up(width, tuning::cpu_strip);
  const abi::i64 worth = abi::i64(call.n) / strips / tuning::cpu_least_piece;
  const abi::i64 pieces = std::max<abi::i64>(std::min(worth, tuning::cpu_most_pieces / strips), 1);
  return {.scratch = std::size_t(pieces * width) * code.shape->state, .grain = int(pieces)};
}

std::size_t output_length(const Call& call, const Parameter& /*output*/) {
  return width_of(call).width;
}

}  // namespace

KILN_API extern constinit const Family columns_family{.name = "columns",
                                                      .gpu_plan = gpu_plan,
                                                      .cpu_plan = cpu_plan,
                                                      .tile = tile,
                                                      .output_length = output_length,
                                                      .pack_own = pack_width};

}  // namespace kiln::detail
