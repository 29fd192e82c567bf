#include "families/select/tuning.hpp"
#include "kernels/scratch.hpp"
#include "runtime/family.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

std::size_t tile(const Code& code, Backend backend) {
  return backend == Backend::cpu ? tuning::cpu_tile(code.shape->stored)
                                 : tuning::select_tile(*code.shape);
}

/// An empty input still takes a tile, which writes the count.
GpuPlan gpu_plan(const Code& code, const Call& call, const GpuProperties& /*gpu*/) {
  const int least_tile = tuning::select_threads * tuning::pack(code.shape->widest);
  const int packs =
      tuning::packs_for(abi::i64(call.n), least_tile, tuning::select_packs(*code.shape));
  const std::size_t tiles =
      blocks_for(std::max<std::size_t>(call.n, 1), std::size_t(packs) * least_tile);
  const skeleton::StatusLayout status{abi::u32(tiles), sizeof(abi::i64)};
  return {{{{tiles, tuning::select_threads}}}, {.status = status.bytes()}, packs};
}

bool is_counted(const Parameter& /*output*/) { return true; }

}  // namespace

KILN_API extern constinit const Family select_family{.name = "select",
                                                     .gpu_plan = gpu_plan,
                                                     .tile = tile,
                                                     .takes_length = true,
                                                     .is_counted = is_counted,
                                                     .chain = {"select"}};

}  // namespace kiln::detail
