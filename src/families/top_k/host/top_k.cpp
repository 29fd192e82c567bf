// A selection lists the k best keys, and a stable sort puts them in order.
//
// Those keys all lie in the k chunks whose own best come first: a key of any other chunk has those
// k before it. So a long input is read once, to rank its chunks, and two short selections do the
// rest. Dr. Top-k (Gaihre and others 2021) calls those best keys delegates.
#include <bit>
#include <cmath>

#include "families/top_k/host/plan.hpp"
#include "families/top_k/job.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using abi::i64;
using skeleton::TopKJob;

constinit KernelsByType kernels("top_k");

/// Zero where chunks would save too little.
std::size_t chunk_size(const Sorting& all, std::size_t room, bool on_gpu) {
  const auto root =
      static_cast<std::size_t>(std::sqrt(static_cast<double>(all.n) / static_cast<double>(room)));
  const auto chunk = std::clamp<std::size_t>(std::bit_floor(root),
                                             on_gpu ? tuning::least_chunk : tuning::cpu_least_chunk,
                                             tuning::most_chunk);
  const bool is_long = !on_gpu || all.n * rank_bytes(all.key) >= tuning::least_chunked_bytes;
  return is_long && 3 * room * chunk <= all.n ? chunk : 0;
}

/// A selection with its place in scratch, and the sort of what it keeps.
struct Selection {
  bool pays;  ///< Otherwise a sort of all the keys is the faster.
  TopKJob job{};
  i64* chosen_chunks = nullptr;
  Sorting sorting;

  /// `gpu` is null for the CPU.
  Selection(Carving& carving, const Sorting& all, const Gpu* gpu) : sorting(all) {
    const std::size_t k = all.wanted;
    const std::size_t room = gpu != nullptr ? tuning::selection_room(k) : k;
    pays =
        gpu != nullptr ? all.n >= tuning::least_selected && 2 * room <= all.n : 4 * k <= 3 * all.n;
    if (!pays) return;
    const std::size_t chunk = chunk_size(all, room, gpu != nullptr);
    const std::size_t chunks = chunk > 0 ? blocks_for(all.n, chunk) : 0;
    const std::size_t candidates = chunk > 0 ? room * chunk : all.n;
    job.keys = all.from.keys;
    job.kept_keys = carving.take(room * size_of(all.key));
    job.kept_indices = carving.take<i64>(room + 1);
    job.chunk_ranks = carving.take(chunks * rank_bytes(all.key));
    chosen_chunks = carving.take<i64>(gpu != nullptr && chunk > 0 ? room : 0);
    job.scratch = carving.take(gpu != nullptr ? gpu->properties().sm_count * sizeof(abi::u64)
                                              : std::max(chunks, candidates) * rank_bytes(all.key));
    job.n = i64(all.n);
    job.candidates = i64(candidates);
    job.k = i64(k);
    job.room = i64(room);
    job.flip = key_order(all.key, all.order).flip;
    job.chunk_shift = std::countr_zero(chunk);
    sorting.n = room;
    sorting.from = {job.kept_keys, job.kept_indices};
    sorting.may_spoil = true;
  }
};

void launch_selection(const Workspace& work, Type key, TopKJob job) {
  const auto count = std::size_t(job.candidates);
  const std::size_t sm_count = work.queue.gpu()->properties().sm_count;
  const std::size_t blocks = count <= tuning::most_for_one_block
                                 ? 1
                                 : std::min(blocks_for(count, tuning::least_block_share), sm_count);
  job.share = i64(blocks_for(count, blocks * 256) * 256);
  job.counts = work.counters<skeleton::SelectionCounts>();
  work.launch(
      kernels[sorted_as(key)],
      {{.blocks = blocks, .threads = tuning::selection_threads, .is_cooperative = blocks > 1}},
      job);
}

void choose_chunks(const Workspace& work, Type key, TopKJob job, i64* chosen) {
  constexpr int threads = tuning::chunk_threads;
  const std::size_t blocks = blocks_for(job.n, threads / 32 * tuning::most_chunk);
  work.launch(kernels[sorted_as(key)], {{blocks, threads}, "_chunks"}, job);
  job.keys = job.chunk_ranks;
  job.kept_keys = nullptr;
  job.kept_indices = chosen;
  job.candidates = job.n = skeleton::divide_up(job.n, i64{1} << job.chunk_shift);
  job.flip = 0;
  launch_selection(work, rank_type(key), job);
}

}  // namespace

void cpu_top_k(Carving scratch, const Sorting& sorting, int threads) {
  if (sorting.wanted == 0) return;
  Selection selection(scratch, sorting, nullptr);
  selection.job.threads = threads;
  if (selection.pays && !scratch.is_dry())
    kernels[sorted_as(sorting.key)].code.cpu[cpu_isa()](&selection.job, nullptr);
  const bool shares = most_threads_for(sort_traffic(sorting.key, selection.sorting.n)) > 1;
  cpu_sort(scratch, selection.sorting, shares || scratch.is_dry() ? threads : 1);
}

std::size_t cpu_top_k_bound(const Sorting& sorting, int threads) {
  // The most is taken by a sort of all the keys where they are just too few to select from, or by a
  // selection that ranks every key and every chunk.
  Sorting whole = sorting;
  whole.n = std::min(sorting.n, sorting.wanted + sorting.wanted / 3 + 1);
  whole.wanted = 0;
  return Carving::measure([&](Carving dry) {
    dry.take<i64>(whole.n + 1);
    dry.take(sorting.n * rank_bytes(sorting.key));
    dry.take((sorting.n / tuning::cpu_least_chunk + 1) * rank_bytes(sorting.key));
    cpu_sort(dry, whole, threads);
  });
}

void top_k_in(Workspace work, const Sorting& sorting) {
  if (!work.on_gpu()) {
    const std::size_t bytes = sorting.n * size_of(sorting.key);
    const int most_threads = most_threads_for(bytes);
    if (work.is_dry()) return cpu_top_k(work, sorting, most_threads);
    return work.on_cpu([scratch = Carving(work), sorting, bytes, most_threads] {
      cpu_top_k(scratch, sorting, std::min(most_threads, threads_for(bytes)));
    });
  }
  Selection selection(work, sorting, work.queue.gpu());
  if (selection.chosen_chunks != nullptr)
    choose_chunks(work, sorting.key, selection.job, selection.chosen_chunks);
  selection.job.chunks = selection.chosen_chunks;
  if (selection.pays) launch_selection(work, sorting.key, selection.job);
  sort_in(work, selection.sorting);
}

}  // namespace kiln::detail
