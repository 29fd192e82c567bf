// A selection lists the k best keys, and a stable sort puts them in order.
//
// Those keys all lie in the k chunks whose own best come first: a key of any other chunk has those
// k before it. So a long input is read once, to rank its chunks, and two short selections do the
// rest.
#include <atomic>
#include <bit>
#include <cmath>
#include <kiln/sort.hpp>

#include "families/sort/host/plan.hpp"
#include "families/top_k/job.hpp"
#include "runtime/fail.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using abi::i64;
using skeleton::TopKJob;

const Kernel& top_k_kernel(Type key) {
  static std::atomic<const Kernel*> found[4];
  auto& kernel = found[key_kind(key)];
  if (kernel == nullptr) kernel = &own_kernel(join("top_k_", sorted_as(key)));
  return *kernel;
}

class Selector {
 public:
  Selector(QueueState& queue, const Range& keys, std::size_t k)
      : queue_(queue),
        keys_(keys),
        k_(k),
        room_(on_gpu() ? tuning::selection_room(k) : k),
        chunk_(chunk_size()),
        chunks_(chunk_ > 0 ? blocks_for(keys.size, chunk_) : 0),
        candidates_(chunk_ > 0 ? room_ * chunk_ : keys.size) {}

  /// Otherwise a sort of all the keys is the faster.
  bool pays() const {
    return on_gpu() ? keys_.size >= tuning::least_selected && 2 * room_ <= keys_.size
                    : 4 * k_ <= 3 * keys_.size;
  }
  std::size_t room() const { return room_; }
  std::size_t scratch_bytes() const { return layout().end; }

  abi::Records select(char* scratch, Order order) const {
    const Layout at = layout();
    TopKJob job{};
    job.keys = keys_.data;
    job.chunk_ranks = chunk_ > 0 ? scratch + at.chunk_ranks : nullptr;
    job.kept_keys = scratch;
    job.kept_indices = reinterpret_cast<i64*>(scratch + at.indices);
    job.scratch = scratch + at.own;
    job.n = i64(keys_.size);
    job.candidates = i64(candidates_);
    job.k = i64(k_);
    job.room = i64(room_);
    job.flip = flip_for(keys_.type, order);
    job.chunk_shift = std::countr_zero(chunk_);
    if (on_gpu()) {
      if (chunk_ > 0) job.chunks = choose_chunks(job, reinterpret_cast<i64*>(scratch + at.chosen));
      launch_selection(keys_.type, job);
    } else {
      queue_.on_cpu(
          [job, bytes = keys_.bytes(), entry = top_k_kernel(keys_.type).code.cpu[cpu_isa()]] {
            TopKJob now = job;
            now.threads = threads_for(bytes);
            entry(&now, nullptr);
          });
    }
    return {job.kept_keys, job.kept_indices};
  }

 private:
  /// The kept keys come first.
  struct Layout {
    std::size_t indices, chunk_ranks, chosen, own, end;
  };

  bool on_gpu() const { return queue_.gpu() != nullptr; }
  std::size_t sm_count() const { return queue_.gpu()->properties().sm_count; }

  /// Zero where chunks would save too little.
  std::size_t chunk_size() const {
    const auto root = static_cast<std::size_t>(
        std::sqrt(static_cast<double>(keys_.size) / static_cast<double>(room_)));
    const auto chunk = std::clamp<std::size_t>(
        std::bit_floor(root), on_gpu() ? tuning::least_chunk : tuning::cpu_least_chunk,
        tuning::most_chunk);
    const bool is_long = !on_gpu() || keys_.bytes() >= tuning::least_chunked_bytes;
    return is_long && 3 * room_ * chunk <= keys_.size ? chunk : 0;
  }

  Layout layout() const {
    const std::size_t width = size_of(keys_.type);
    Layout at{};
    at.indices = padded(room_ * width);
    at.chunk_ranks = at.indices + padded((room_ + 1) * sizeof(i64));
    at.chosen = at.chunk_ranks + padded(chunks_ * width);
    at.own = at.chosen + (on_gpu() && chunk_ > 0 ? padded(room_ * sizeof(i64)) : 0);
    at.end = at.own + padded(on_gpu() ? sm_count() * sizeof(abi::u64)
                                      : std::max(chunks_, candidates_) * width);
    return at;
  }

  const i64* choose_chunks(TopKJob job, i64* chosen) const {
    constexpr int threads = tuning::chunk_threads;
    const std::size_t blocks = blocks_for(keys_.size, threads / 32 * tuning::most_chunk);
    launch(queue_, top_k_kernel(keys_.type), {{blocks, threads}, "_chunks"}, job);
    job.keys = job.chunk_ranks;
    job.kept_keys = nullptr;
    job.kept_indices = chosen;
    job.candidates = job.n = i64(chunks_);
    job.flip = 0;
    launch_selection(size_of(keys_.type) == 8 ? Type::u64 : Type::u32, job);
    return chosen;
  }

  void launch_selection(Type key, TopKJob job) const {
    const auto count = std::size_t(job.candidates);
    const std::size_t blocks =
        count <= tuning::most_for_one_block
            ? 1
            : std::min(blocks_for(count, tuning::least_block_share), sm_count());
    job.share = i64(blocks_for(count, blocks * 256) * 256);
    const auto counts = queue_.scratch(Area::counters, sizeof(skeleton::SelectionCounts));
    job.counts = reinterpret_cast<skeleton::SelectionCounts*>(counts.get());
    launch(queue_, top_k_kernel(key),
           {{.blocks = blocks, .threads = tuning::selection_threads, .is_cooperative = blocks > 1}},
           job);
  }

  QueueState& queue_;
  const Range& keys_;
  std::size_t k_;
  std::size_t room_;
  std::size_t chunk_;
  std::size_t chunks_;
  std::size_t candidates_;
};

void find_top(QueueState& queue, Range keys, Range values, Range indices, Order order) {
  const Selector selector(queue, keys, values.size);
  const bool selects = selector.pays();
  Sorting sorting{.key = keys.type,
                  .n = selects ? selector.room() : keys.size,
                  .value_bytes = sizeof(i64),
                  .order = order,
                  .from = {keys.data},
                  .to = {values.data, indices.data},
                  .wanted = values.size,
                  .may_spoil = selects};
  const std::size_t own = selects ? selector.scratch_bytes() : 0;
  const auto scratch = queue.scratch(Area::work, own + sort_scratch_bytes(queue, sorting));
  if (selects) sorting.from = selector.select(scratch.get(), order);
  sort_in(queue, scratch.get() + own, sorting);
}

void check_output(const char* name, const Range& keys, const Range& output) {
  if (output.size > 0 && output.device != keys.device)
    fail("top_k: the keys are on ", keys.device, " but the ", name, " are on ", output.device);
  check_memory("top_k", name, output);
  if (overlap(keys, output)) fail("top_k: the ", name, " overlap the keys; they must be separate");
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
