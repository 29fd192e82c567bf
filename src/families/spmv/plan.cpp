#include <bit>

#include "families/reduce/tuning.hpp"
#include "families/spmv/host/operand.hpp"
#include "families/spmv/scratch.hpp"
#include "runtime/fail.hpp"
#include "runtime/operands.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

const MatrixOperand& matrix_of(const Call& call) {
  return *static_cast<const MatrixOperand*>(call.matrix);
}

/// As `MatrixRow::value_bytes`.
int value_bytes_of(const Call& call) {
  std::size_t bytes = size_of(matrix_of(call).type);
  for (const Parameter& parameter : call.kernel->parameters)
    bytes = std::max(bytes, parameter.multiplied ? size_of(parameter.type) : 0);
  return int(bytes);
}

/// Any CSR kernel can take plain CSR; an HLL kernel only its own hack size. Only the balanced
/// kernel reads coded CSR, so it stands in for the others.
const Kernel& variant(const Kernel& kernel, const Call& call, bool exact) {
  const MatrixOperand& matrix = matrix_of(call);
  const bool both_csr = !matrix.is_hll() && kernel.code.family != &hll_family;
  const bool is_plain = matrix.layout.csr.book == nullptr && matrix.layout.csr.popular == nullptr;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a registry holds it.
  if (exact && both_csr && is_plain) return kernel;
  for (const Kernel& sibling : exact && !both_csr ? std::span(&kernel, 1) : siblings_of(kernel)) {
    if (sibling.code.family == matrix.family && sibling.code.size == matrix.size) return sibling;
  }
  fail(exact ? kernel.name : kernel.pattern, " has no kernel for this matrix, which is stored as ",
       matrix.is_hll() ? text_of("HLL with hacks of ", matrix.size) : "CSR",
       "; set SparseOptions::format and hack_size to one that it has");
}

std::size_t terms_bytes(const Code& code, const Call& call) {
  return code.shape->ordered ? skeleton::states_bytes(abi::i64(call.n), code.shape->state) : 0;
}

/// Without reductions there is a block for each piece of the work; with them, as many as fit.
GpuPlan plan_for(Pass product, const Code& code, const Call& call, const abi::Csr& tiled,
                 const GpuProperties& gpu) {
  const abi::Shape& shape = *code.shape;
  const int state = shape.ordered ? 0 : shape.state;
  if (state > 0 && product.blocks_per_sm == 0)
    product.blocks_per_sm = tuning::spmv_most_blocks_per_sm;
  const auto popular = std::size_t(tiled.popular_count);
  GpuPlan plan{
      {{}, product},
      {.work = terms_bytes(code, call) + popular * value_bytes_of(call),
       .counters =
           skeleton::product_totals(tiled, product.blocks_per_sm * gpu.sm_count).end(state)}};
  if (popular > 0)
    plan.passes[0] = {{blocks_for(popular, tuning::spmv_threads), tuning::spmv_threads}, "_pack"};
  if (shape.ordered) {
    const std::size_t tile = tuning::reduce_tile(skeleton::terms_shape(shape.state));
    plan.passes[2] = {{blocks_for(call.n, tile), tuning::reduce_threads}, "_terms", 1};
    plan.scratch.counters = std::max<std::size_t>(
        plan.scratch.counters, skeleton::PostedTotals{abi::u32(gpu.sm_count)}.end(shape.state));
  }
  return plan;
}

GpuPlan csr_lanes_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  return plan_for({{blocks_for(call.n * code.size, tuning::spmv_threads), tuning::spmv_threads}},
                  code, call, {}, gpu);
}

GpuPlan csr_balanced_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  const abi::Csr& csr = matrix_of(call).layout.csr;
  if (csr.popular == nullptr)
    return plan_for({{std::size_t(csr.tile_count), tuning::spmv_threads}}, code, call, csr, gpu);
  const Type type = matrix_of(call).type;
  const int value_bytes = value_bytes_of(call);
  const std::size_t shared_bytes =
      tuning::popular_groups * tuning::tile_shared_bytes(value_bytes) +
      (value_bytes > int(size_of(type)) ? 0 : most_popular(gpu.shared_bytes, type) * value_bytes);
  const Geometry geometry{std::size_t(csr.tile_count),
                          tuning::popular_groups * tuning::spmv_threads, shared_bytes};
  return plan_for({geometry, "_popular", 1}, code, call, csr, gpu);
}

/// Plain f64 has bytes enough to wait for, and gains from the entry for short rows only where a
/// fold needs the registers.
const char* hll_entry(const MatrixOperand& operand, const abi::Shape& shape) {
  const abi::Matrix& matrix = operand.layout;
  if (matrix.stages != nullptr) return "_staged";
  const bool is_simple = operand.size == tuning::hack_size && matrix.threads_per_row == 1 &&
                         matrix.csr.tile_count == 0;
  return is_simple && (operand.type == Type::f32 || matrix.book != nullptr || shape.state > 0)
             ? "_short"
             : "";
}

/// Shared memory serves a tile of the overflow, the staged columns, or a share for each thread.
GpuPlan hll_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  const MatrixOperand& operand = matrix_of(call);
  const abi::Matrix& matrix = operand.layout;
  const int value_bytes = value_bytes_of(call);
  const std::size_t threads = matrix.hack_count * code.size * matrix.threads_per_row;
  const std::size_t shared_bytes =
      std::max({matrix.csr.tile_count > 0 ? tuning::tile_shared_bytes(value_bytes) : 0,
                operand.most_staged * value_bytes,
                matrix.threads_per_row > 1 ? tuning::spmv_threads * value_bytes : 0});
  const Geometry geometry{matrix.csr.tile_count + blocks_for(threads, tuning::spmv_threads),
                          tuning::spmv_threads, shared_bytes};
  return plan_for({geometry, hll_entry(operand, *code.shape)}, code, call, matrix.csr, gpu);
}

GpuPlan any_layout_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  const MatrixOperand& operand = matrix_of(call);
  const std::size_t rows = operand.layout.csr.rows;
  const std::size_t lanes =
      operand.is_hll() ? 32 : std::min(std::bit_ceil(operand.entries / (4 * rows + 1)), 32UL);
  const std::size_t blocks = blocks_for(rows * lanes, tuning::spmv_threads) +
                             blocks_for(operand.places(), tuning::spmv_threads);
  GpuPlan plan = plan_for({{blocks, tuning::spmv_threads}}, code, call, {}, gpu);
  plan.grain = int(lanes);
  return plan;
}

/// A row without folds takes no scratch, so its caller may.
CpuPlan any_layout_cpu_plan(const Code& code, const Call& call) {
  return {.scratch = terms_bytes(code, call) + skeleton::chunk_totals_bytes(code.shape->state),
          .more_traffic = 12 * matrix_of(call).entries};
}

CpuPlan cpu_plan(const Code& code, const Call& call) {
  const MatrixOperand& matrix = matrix_of(call);
  return {.scratch = terms_bytes(code, call) + skeleton::cpu_product_bytes(matrix.layout.csr,
                                                                           abi::i64(matrix.entries),
                                                                           code.shape->state),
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
KILN_API extern constinit const Family any_layout_family{.name = "spmv",
                                                         .skeleton = "any_layout",
                                                         .gpu_plan = any_layout_plan,
                                                         .cpu_plan = any_layout_cpu_plan,
                                                         .tile = tile};

std::size_t most_popular(std::size_t shared_bytes, Type type) {
  const int usable = std::min(int(shared_bytes), tuning::popular_shared_bytes);
  // A matrix of either type may meet vectors of f64, whose tiles must fit too.
  const bool has_room = skeleton::popular_room(usable, sizeof(double)) > 0;
  return has_room ? skeleton::popular_room(usable, int(size_of(type))) : 0;
}

const MatrixOperand& operand_of(const Argument& matrix) {
  return *static_cast<const MatrixOperand*>(
      static_cast<const Container*>(Access::raw(matrix).range.data));
}

void MatrixOperand::pack(const Kernel& /*kernel*/, Words& words) const { words.put(layout); }

void MatrixOperand::note(QueueState& queue, Use use) const {
  const abi::Csr& csr = layout.csr;
  const std::initializer_list<const void*> buffers{
      csr.offsets,   csr.columns,          csr.values,   csr.tiles,     csr.book,
      csr.popular,   layout.overflow_rows, layout.hacks, layout.lanes,  layout.indices,
      layout.values, layout.book,          layout.order, layout.stages, layout.staged};
  for (const void* buffer : buffers) queue.note(buffer, use);
}

}  // namespace kiln::detail
