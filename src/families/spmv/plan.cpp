#include "families/reduce/tuning.hpp"
#include "families/spmv/host/operand.hpp"
#include "families/spmv/scratch.hpp"
#include "runtime/fail.hpp"
#include "runtime/operands.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using skeleton::ProductScratch;

const MatrixOperand& matrix_of(const Call& call) {
  return *static_cast<const MatrixOperand*>(call.matrix);
}

/// Any CSR kernel can take any CSR matrix; an HLL kernel only its own hack size.
const Kernel& variant(const Kernel& kernel, const Call& call, bool exact) {
  const MatrixOperand& matrix = matrix_of(call);
  if (exact && !matrix.is_hll() && kernel.code.family != &hll_family) return kernel;
  for (const Kernel& sibling : exact ? std::span(&kernel, 1) : siblings_of(kernel)) {
    if (sibling.code.family == matrix.family && sibling.code.size == matrix.size) return sibling;
  }
  fail(exact ? kernel.name : kernel.pattern, " has no kernel for this matrix, which is stored as ",
       matrix.is_hll() ? join("HLL with hacks of ", matrix.size) : "CSR",
       "; set SparseOptions::format and hack_size to one that it has");
}

std::size_t terms_bytes(const Code& code, const Call& call) {
  return code.shape->ordered ? ProductScratch::terms_bytes(abi::i64(call.n), code.shape->state) : 0;
}

/// Without reductions there is a block for each piece of the work; with them, as many as fit.
GpuPlan plan_for(Geometry geometry, const Code& code, const Call& call, const abi::Csr& tiled,
                 const GpuProperties& gpu) {
  const abi::Shape& shape = *code.shape;
  const int state = shape.ordered ? 0 : shape.state;
  const int blocks_per_sm = state > 0 ? tuning::spmv_most_blocks_per_sm : 0;
  const auto scratch = ProductScratch::of_gpu(tiled, blocks_per_sm * gpu.sm_count);
  const bool counts = shape.state > 0 || scratch.partials.count() > 0;
  GpuPlan plan{{{geometry, "", blocks_per_sm}},
               {.work = scratch.bytes(state), .counters = counts ? scratch.counter_bytes() : 0}};
  if (shape.ordered) {
    const std::size_t tile = tuning::reduce_tile(skeleton::terms_shape(shape.state));
    plan.passes[1] = {{blocks_for(call.n, tile), tuning::reduce_threads}, "_terms", 1};
    plan.scratch.work =
        terms_bytes(code, call) + skeleton::Partials{gpu.sm_count}.bytes(shape.state);
  }
  return plan;
}

GpuPlan csr_lanes_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  return plan_for({blocks_for(call.n * code.size, tuning::spmv_threads), tuning::spmv_threads},
                  code, call, {}, gpu);
}

GpuPlan csr_balanced_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  const abi::Csr& csr = matrix_of(call).layout.csr;
  return plan_for({std::size_t(csr.tile_count), tuning::spmv_threads}, code, call, csr, gpu);
}

/// Shared memory is a balanced tile's for an overflow; else one share for each thread, or nothing.
GpuPlan hll_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  const abi::Matrix& matrix = matrix_of(call).layout;
  const int value_bytes = int(size_of(matrix_of(call).type));
  const std::size_t threads = matrix.hack_count * code.size * matrix.threads_per_row;
  const std::size_t shared_bytes = matrix.csr.tile_count > 0
                                       ? tuning::tile_shared_bytes(value_bytes)
                                   : matrix.threads_per_row > 1 ? tuning::spmv_threads * value_bytes
                                                                : 0;
  return plan_for({matrix.csr.tile_count + blocks_for(threads, tuning::spmv_threads),
                   tuning::spmv_threads, shared_bytes},
                  code, call, matrix.csr, gpu);
}

CpuPlan cpu_plan(const Code& code, const Call& call) {
  const MatrixOperand& matrix = matrix_of(call);
  const auto scratch = ProductScratch::of_cpu(matrix.layout.csr, abi::i64(matrix.entries));
  return {.scratch = terms_bytes(code, call) + scratch.bytes(code.shape->state),
          .more_traffic = 12 * matrix.entries};
}

std::size_t tile(const Code& /*code*/, Backend /*backend*/) { return tuning::hll_window; }

constexpr Family record(const char* skeleton, decltype(Family::gpu_plan) gpu_plan) {
  return {.name = "spmv",
          .skeleton = skeleton,
          .gpu_plan = gpu_plan,
          .cpu_plan = cpu_plan,
          .tile = tile,
          .variant = variant};
}

}  // namespace

constinit const Family csr_lanes_family = record("csr_lanes", csr_lanes_plan);
constinit const Family csr_balanced_family = record("csr_balanced", csr_balanced_plan);
constinit const Family hll_family = record("hll", hll_plan);

void MatrixOperand::pack(const Kernel& /*kernel*/, Words& words) const { words.put(layout); }

void MatrixOperand::note(QueueState& queue, Use use) const {
  const abi::Csr& csr = layout.csr;
  const std::initializer_list<const void*> buffers{
      csr.offsets,  csr.columns,  csr.values,     csr.tiles,    layout.overflow_rows,
      layout.hacks, layout.lanes, layout.indices, layout.values};
  for (const void* buffer : buffers) queue.note(buffer, use);
}

}  // namespace kiln::detail
