#include "families/blocks/host/plan.hpp"

#include "runtime/environment.hpp"
#include "runtime/fail.hpp"
#include "runtime/functions.hpp"
#include "runtime/threads.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

struct Kernels {
  explicit Kernels(const char* name)
      : single(own_kernel(text_of(name, "_f32"))), wide(own_kernel(text_of(name, "_f64"))) {}
  const Kernel& operator[](Type type) const { return type == Type::f64 ? wide : single; }

  const Kernel& single;
  const Kernel& wide;
};

template <class Job>
void run_on_cpu(QueueState& queue, const Kernel& kernel, const Job& job, std::size_t bytes) {
  queue.on_cpu([job, bytes, entry = kernel.code.cpu[cpu_isa()]] {
    Job now = job;
    now.threads = threads_for(bytes);
    entry(&now, nullptr);
  });
}

std::size_t bytes_of(const skeleton::VectorBlock& block, Type type) {
  return block.n * (block.count + std::size_t{1}) * size_of(type);
}

}  // namespace

KILN_API extern constinit const Family blocks_family{.name = "blocks",
                                                     .front_end = "kiln/blocks.hpp"};

void launch_spmm(QueueState& queue, const MatrixOperand& matrix, skeleton::SpmmJob job) {
  static const Kernels kernels("spmm");
  const Kernel& kernel = kernels[matrix.type];
  const std::size_t row_bytes = job.columns * size_of(matrix.type);
  job.matrix = matrix.layout;
  if (queue.gpu() == nullptr)
    return run_on_cpu(queue, kernel, job, (matrix.entries + matrix.rows) * row_bytes);
  const Pass pass = plan_spmm(job, matrix, queue.gpu()->properties());
  const abi::Csr& csr = matrix.layout.csr;
  if (!job.has_tiles || csr.has_split_rows == 0) return launch(queue, kernel, pass, job);
  constexpr int threads = tuning::spmm_threads;
  const std::size_t tiles = csr.tile_count;
  const auto pieces = queue.scratch(Area::work, 2 * tiles * row_bytes);
  job.pieces = pieces.get();
  launch(queue, kernel, pass, job);
  launch(queue, kernel, {{blocks_for(tiles * job.columns, threads), threads}, "_pieces"}, job);
}

void launch_dots(QueueState& queue, Type type, skeleton::DotsJob job) {
  static const Kernels kernels("block_dots");
  std::shared_ptr<char> partials;
  const auto keep_partials = [&](std::size_t count) {
    partials = queue.scratch(Area::work, 2 * count * sizeof(double));
    job.partials = reinterpret_cast<double*>(partials.get());
  };
  const auto n = std::size_t(job.block.n);
  if (queue.gpu() == nullptr) {
    keep_partials(job.block.count * blocks_for(n + 1, tuning::cpu_chunk(job.block.n)));
    return run_on_cpu(queue, kernels[type], job, bytes_of(job.block, type));
  }
  constexpr int threads = tuning::block_dots_threads;
  const std::size_t groups = blocks_for(job.block.count, tuning::dots_group);
  const std::size_t tiles = blocks_for(n + 1, std::size_t{threads} * tuning::dots_batch);
  const std::size_t resident =
      std::size_t(tuning::block_dots_blocks_per_sm) * queue.gpu()->properties().sm_count;
  const std::size_t blocks = std::clamp(resident, groups, groups * tiles);
  keep_partials(blocks * tuning::dots_group);
  const auto counters = queue.scratch(Area::counters, 4 * groups);
  job.counters = reinterpret_cast<abi::u32*>(counters.get());
  launch(queue, kernels[type], {{blocks, threads}}, job);
}

void launch_combination(QueueState& queue, Type type, skeleton::CombinationJob job) {
  static const Kernels kernels("combination");
  if (queue.gpu() == nullptr)
    return run_on_cpu(queue, kernels[type], job, bytes_of(job.block, type));
  constexpr int threads = tuning::combination_threads;
  launch(queue, kernels[type], {{blocks_for(job.block.n, threads), threads}}, job);
}

}  // namespace kiln::detail
