#include "families/scan/tuning.hpp"
#include "kernels/scratch.hpp"
#include "runtime/family.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

std::size_t tile(const Code& code, Backend backend) {
  return backend == Backend::cpu ? tuning::cpu_tile(code.shape->state)
                                 : tuning::ScanTiling(*code.shape).tile();
}

GpuPlan gpu_plan(const Code& code, const Call& call, const GpuProperties& /*gpu*/) {
  const tuning::ScanTiling tiling(*code.shape);
  const int least_tile = tuning::scan_threads * tiling.width;
  const int packs = tuning::packs_for(abi::i64(call.n), least_tile, tiling.packs) | 1;
  const std::size_t tiles = blocks_for(call.n, std::size_t(packs) * least_tile);
  const skeleton::StatusLayout status{abi::u32(tiles), code.shape->state};
  return {{{{tiles, tuning::scan_threads}}}, {.status = status.bytes()}, packs};
}

}  // namespace

KILN_API extern constinit const Family scan_family{
    .name = "scan",
    .gpu_plan = gpu_plan,
    .tile = tile,
    .takes_length = true,
    .chain = {"scan", Role::output, true, &FoldCode::scan}};

}  // namespace kiln::detail
