#include "runtime/row_launch.hpp"
#include "families/map/tuning.hpp"
#include "families/reduce/tuning.hpp"
#include "families/scan/tuning.hpp"
#include "families/select/tuning.hpp"
#include "families/spmv/tuning.hpp"

#include <algorithm>

#include "kernels/tuning.hpp"
#include "runtime/environment.hpp"
#include "runtime/fail.hpp"
#include "runtime/functions.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

int block_threads(Skeleton skeleton) {
  switch (skeleton) {
    case Skeleton::map: return tuning::map_threads;
    case Skeleton::reduce: return tuning::reduce_threads;
    case Skeleton::scan: return tuning::scan_threads;
    case Skeleton::select: return tuning::select_threads;
    default: return tuning::spmv_threads;
  }
}

std::size_t tile_of(const Code& code) {
  const Shape& shape = code.shape;
  switch (code.skeleton) {
    case Skeleton::map: return tuning::map_tile(shape.widest, shape.loaded);
    case Skeleton::reduce: return tuning::reduce_tile(shape.widest, shape.loaded);
    case Skeleton::scan: return tuning::scan_tile(shape.widest);
    default: return tuning::select_tile(shape.widest, shape.out);
  }
}

/// The number of blocks if each takes one piece of the work.
std::size_t pieces_of(const Code& code, const Call& call) {
  const std::size_t threads = block_threads(code.skeleton);
  if (call.matrix == nullptr) return blocks_for(call.n, tile_of(code));
  const abi::Matrix& matrix = call.matrix->layout;
  if (code.skeleton == Skeleton::csr_lanes) return blocks_for(call.n * code.size, threads);
  return matrix.csr.tile_count +
         blocks_for(matrix.hack_count * code.size * matrix.threads_per_row, threads);
}

/// A balanced tile's for an overflow; else one share for each thread, or nothing.
std::size_t hll_shared_bytes(const abi::Matrix& matrix, std::size_t value_bytes) {
  if (matrix.csr.tile_count > 0) return tuning::tile_shared_bytes(int(value_bytes));
  return matrix.threads_per_row > 1 ? tuning::spmv_threads * value_bytes : 0;
}

void provide_gpu_scratch(QueueState& queue, const Code& code, const Call& call, std::size_t blocks,
                         abi::Launch& launch) {
  if (code.skeleton == Skeleton::scan || code.skeleton == Skeleton::select) {
    const Buffer& status =
        queue.scratch(Area::status, (4 + 2 * (blocks + blocks / 32 + blocks / 1024)) * 8);
    launch.status = static_cast<abi::u64*>(status.data());
    launch.status_words = static_cast<abi::i64>(status.bytes() / 8);
    return;
  }
  const bool splits = call.matrix != nullptr && code.skeleton != Skeleton::csr_lanes &&
                      call.matrix->layout.csr.has_split_rows != 0;
  if (!splits && code.shape.totals == 0) return;
  const std::size_t tiles = splits ? call.matrix->layout.csr.tile_count : 0;
  // Sized for the largest grid, so that a reduction's scratch does not grow with its input.
  const std::size_t most_blocks =
      std::max<std::size_t>(blocks, queue.gpu()->properties().sm_count * std::size_t{8});
  const std::size_t totals = (most_blocks + tiles) * std::max(code.shape.totals, 1);
  launch.scratch = queue.scratch(Area::work, totals).data();
  launch.counters =
      static_cast<abi::u32*>(queue.scratch(Area::counters, 16 + tiles * abi::relay_bytes).data());
}

void launch_on_gpu(QueueState& queue, const Kernel& kernel, const Call& call,
                   abi::Launch& parameters, const PackedOperands& operands) {
  const Code& code = kernel.code;
  Geometry geometry{std::max<std::size_t>(pieces_of(code, call), 1), block_threads(code.skeleton)};
  const GpuFunction& function = gpu_function(*queue.gpu(), kernel, "", geometry.threads);
  if (code.shape.totals > 0) {
    const std::size_t per_sm = call.matrix != nullptr
                                   ? function.blocks_per_sm
                                   : std::min(function.blocks_per_sm, tuning::reduce_blocks_per_sm);
    geometry.blocks = std::min(geometry.blocks, per_sm * queue.gpu()->properties().sm_count);
  }
  if (code.skeleton == Skeleton::hll)
    geometry.shared_bytes =
        hll_shared_bytes(call.matrix->layout, size_of(kernel.parameters[0].type));
  provide_gpu_scratch(queue, code, call, geometry.blocks, parameters);
  launch(queue, function, geometry, parameters, operands);
}

void launch_on_cpu(QueueState& queue, const Kernel& kernel, const Call& call,
                   abi::Launch& parameters, const PackedOperands& operands) {
  const Code& code = kernel.code;
  if (!kernel.runs_on_cpu())
    fail(kernel.name, " runs only on a GPU; on the CPU use csr_balanced or hll");
  const bool splits = call.matrix != nullptr && call.matrix->layout.csr.has_split_rows != 0;
  const std::size_t scratch_bytes =
      tuning::cpu_chunks * std::size_t(code.shape.totals) +
      (splits ? call.matrix->entries / tuning::cpu_piece * sizeof(double) : 0);
  if (scratch_bytes > 0) parameters.scratch = queue.scratch(Area::work, scratch_bytes).data();
  parameters.fast_gather = has_fast_gather();
  parameters.program = code.program;
  parameters.streaming = !call.in_place && code.shape.totals == 0 &&
                         call.n * code.shape.out >= tuning::cpu_streaming_bytes;
  const std::size_t bytes = call.n * (code.shape.loaded + code.shape.out) +
                            (call.matrix != nullptr ? 12 * call.matrix->entries : 0);
  CpuEntry* entry = code.cpu[cpu_isa()];
  const auto run = [entry, bytes](abi::Launch with_threads, const PackedOperands& packed) {
    with_threads.threads = threads_for(bytes);
    entry(&with_threads, &packed);
  };
  if (queue.is_capturing()) queue.on_cpu([=] { run(parameters, operands); });
  else run(parameters, operands);
}

}  // namespace

void launch_row(QueueState& queue, const Kernel& kernel, const Call& call,
                const Arguments& arguments, bool signal) {
  const bool has_results = kernel.code.shape.totals > 0 || kernel.code.skeleton == Skeleton::select;
  if (call.n == 0 && !has_results) return;
  if (call.matrix != nullptr) queue.depend_on(call.matrix->version);
  if (call.table != nullptr) queue.depend_on(call.table->version);
  PackedOperands operands;
  pack_operands(queue, kernel, arguments, operands);
  abi::Launch parameters{};
  parameters.n = static_cast<abi::i64>(call.n);
  parameters.aligned = call.aligned;
  parameters.done = signal ? &queue.mailbox().done : nullptr;
  if (queue.gpu() != nullptr) launch_on_gpu(queue, kernel, call, parameters, operands);
  else launch_on_cpu(queue, kernel, call, parameters, operands);
}

}  // namespace kiln::detail
