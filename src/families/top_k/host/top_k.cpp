// The k best keys all lie in the k chunks whose own best come first: a key of any other chunk has
// those k before it. So one pass ranks the chunks, and two small stable sorts do the rest, whatever
// the keys are.
#include <bit>
#include <cmath>
#include <kiln/sort.hpp>

#include "families/sort/host/plan.hpp"
#include "families/top_k/host/steps.hpp"
#include "families/top_k/job.hpp"
#include "runtime/basic_steps.hpp"
#include "runtime/fail.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using abi::i64;

/// Zero where chunks would not halve the keys to sort.
std::size_t chunk_for(std::size_t n, std::size_t k) {
  const auto root =
      static_cast<std::size_t>(std::sqrt(static_cast<double>(n) / static_cast<double>(k)));
  const auto chunk =
      std::clamp<std::size_t>(std::bit_floor(root), tuning::least_chunk, tuning::most_chunk);
  return n >= tuning::least_chunked && 2 * k * chunk <= n ? chunk : 0;
}

void check_output(const char* name, const Range& keys, const Range& output) {
  if (output.size > 0 && output.device != keys.device)
    fail("top_k: the keys are on ", keys.device, " but the ", name, " are on ", output.device);
  check_memory("top_k", name, output);
  if (overlap(keys, output)) fail("top_k: the ", name, " overlap the keys; they must be separate");
}

void rank_chunks(QueueState& queue, Type key, const skeleton::TopKJob& job) {
  const Kernel& kernel = own_kernel(join("top_k_", sorted_as(key)));
  if (queue.gpu() != nullptr) {
    const std::size_t blocks = blocks_for(blocks_for(job.n, job.chunk), tuning::top_k_threads / 32);
    return launch(queue, kernel, {{blocks, tuning::top_k_threads}}, job);
  }
  queue.on_cpu([job, bytes = job.n * size_of(key), entry = kernel.code.cpu[cpu_isa()]] {
    skeleton::TopKJob now = job;
    now.threads = threads_for(bytes);
    entry(&now, nullptr);
  });
}

void find_top(QueueState& queue, Range keys, Range values, Range indices, Order order) {
  const std::size_t k = values.size;
  const std::size_t chunk = chunk_for(keys.size, k);
  const std::size_t chunks = chunk > 0 ? blocks_for(keys.size, chunk) : 0;
  const std::size_t candidates = chunk > 0 ? k * chunk : keys.size;
  const bool wide = size_of(keys.type) == 8;
  const Type rank = wide ? Type::u64 : Type::u32;

  // The scratch holds the ranks and numbers of either sort, the chosen chunks, and the sorts' own.
  const auto ranks_at = [&](void* at, std::size_t n) { return Range{at, n, rank, keys.device}; };
  const auto numbers_at = [&](void* at, std::size_t n) {
    return Range{at, n, Type::i64, keys.device};
  };
  const auto sort_bytes = [&](std::size_t n) {
    return sort_scratch_bytes(queue, rank, sizeof(i64), n);
  };
  const std::size_t list_bytes = blocks_for(std::max(chunks, candidates) * sizeof(i64), 256) * 256;
  const std::size_t rank_bytes = wide ? list_bytes : list_bytes / 2;
  const std::size_t chosen_bytes = blocks_for(k * sizeof(i64), 256) * 256;
  const std::size_t own_bytes = blocks_for(list_bytes + rank_bytes + chosen_bytes, 256) * 256;
  const std::size_t most = std::max(
      {sort_bytes(chunks), sort_bytes(candidates), sort_scratch_bytes(queue, Type::i64, 0, k)});
  const auto held = queue.scratch(Area::work, own_bytes + most);
  char* scratch = held.get();
  auto* numbers = reinterpret_cast<i64*>(scratch);
  auto* chosen = reinterpret_cast<i64*>(scratch + list_bytes);
  char* ranks = scratch + list_bytes + chosen_bytes;

  const abi::u64 flip = flip_for(keys.type, order);
  if (chunk > 0) {
    rank_chunks(queue, keys.type, {keys.data, ranks, numbers, i64(keys.size), flip, int(chunk), 0});
    sort_in(queue, scratch + own_bytes, ranks_at(ranks, chunks), numbers_at(numbers, chunks),
            Order::ascending);
    run_step(queue, k, skeleton::Permute{chosen, numbers, nullptr, true});
    sort_in(queue, scratch + own_bytes, numbers_at(chosen, k), {}, Order::ascending);
  }
  const bool is_float = keys.type == Type::f32 || keys.type == Type::f64;
  run_step(queue, candidates,
           skeleton::RankCandidates{keys.data, chunk > 0 ? chosen : nullptr, ranks, numbers,
                                    i64(keys.size), flip, std::countr_zero(chunk), wide, is_float});
  sort_in(queue, scratch + own_bytes, ranks_at(ranks, candidates), numbers_at(numbers, candidates),
          Order::ascending);
  run_step(queue, k, skeleton::Permute{indices.data, numbers, nullptr, true});
  run_step(queue, k, skeleton::Permute{values.data, keys.data, numbers, wide});
}

}  // namespace

void top_k(Queue* queue, Range keys, Range values, Range indices, Order order) {
  check_memory("top_k", "keys", keys);
  if (values.size > keys.size)
    fail("top_k: k is ", values.size, " but there are only ", keys.size, " keys");
  if (indices.size != values.size)
    fail("top_k: there are ", values.size, " values but ", indices.size,
         " indices; the lengths must be equal");
  check_output("values", keys, values);
  check_output("indices", keys, indices);
  if (overlap(values, indices))
    fail("top_k: the indices overlap the values; they must be separate");
  if (values.size == 0) return;
  QueueState& on = queue_on(queue, keys.device, "top_k");
  on.note(keys, Use::read);
  on.note(values, Use::write);
  on.note(indices, Use::write);
  find_top(on, keys, values, indices, order);
}

}  // namespace kiln::detail
