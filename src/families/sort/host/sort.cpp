// A sort of one whole vector. The radix sort works in place, so records that must stay as they are
// move to the outputs or to scratch first.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "families/sort/host/plan.hpp"
#include "families/sort/steps.hpp"
#include "families/sort/tuning.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using skeleton::advanced;
using skeleton::MoveRecords;

/// Indices travel in 32 bits where they fit, and widen on the way out.
std::size_t carried_bytes(const Sorting& sorting) {
  const bool are_indices = sorting.from.values == nullptr && sorting.n >> 32 == 0;
  return are_indices ? std::min<std::size_t>(sorting.value_bytes, 4) : sorting.value_bytes;
}

/// A radix sort with its place in scratch, and the moves before and after it.
struct Staging {
  const Kernel& kernel;
  abi::SortJob job{};
  MoveRecords in{};
  MoveRecords out{};

  Staging(Carving carving, const Sorting& sorting, std::size_t state_bytes)
      : kernel(sort_kernel(sorting.key, carried_bytes(sorting))) {
    const auto place = [&](void* abi::Records::* array, std::size_t bytes, bool keeps_width,
                           void*(&sides)[2]) {
      void* const from = sorting.from.*array;
      void* const to = sorting.to.*array;
      const bool fits_output = to != nullptr && sorting.wanted == sorting.n && keeps_width;
      sides[0] = sorting.may_spoil ? from : fits_output ? to : carving.take(sorting.n * bytes);
      sides[1] = carving.take(sorting.n * bytes);
      in.to.*array = sides[0] != from ? sides[0] : nullptr;
      out.to.*array = sides[0] != to ? to : nullptr;
    };
    const auto key_bytes = int(size_of(sorting.key));
    const auto carried = int(carried_bytes(sorting));
    const auto value_bytes = int(sorting.value_bytes);
    in = {sorting.from, {}, sorting.length, key_bytes, value_bytes, carried};
    out = {{}, {}, sorting.length, key_bytes, carried, value_bytes};
    place(&abi::Records::keys, key_bytes, true, job.keys);
    place(&abi::Records::values, carried, carried == value_bytes, job.values);
    out.from = {job.keys[0], job.values[0]};
    job.state = carving.take(state_bytes);
    job.n = abi::i64(sorting.n);
    job.length = sorting.length;
    job.flip = key_order(sorting.key, sorting.order).flip;
  }
};

bool moves_anything(const MoveRecords& move) {
  return move.to.keys != nullptr || move.to.values != nullptr;
}

/// The step as whole copies, which vectorise.
void move_on_cpu(const MoveRecords& move, abi::i64 n, int threads) {
  if (!moves_anything(move)) return;
  on_each_thread(threads, [&](abi::i64 thread) {
    const abi::i64 first = n * thread / threads;
    const abi::i64 count = n * (thread + 1) / threads - first;
    const auto copy = [&](void* to, const void* from, int bytes) {
      std::memcpy(advanced(to, first * bytes), advanced(from, first * bytes), count * bytes);
    };
    if (move.to.keys != nullptr) copy(move.to.keys, move.from.keys, move.key_bytes);
    if (move.to.values == nullptr) return;
    skeleton::with_value_word(move.to_value_bytes, [&]<class Word>(Word) {
      Word* to = static_cast<Word*>(move.to.values) + first;
      if (move.from.values == nullptr) std::iota(to, to + count, Word(first));
      else if (move.from_value_bytes == sizeof(Word))
        copy(move.to.values, move.from.values, sizeof(Word));
      else std::copy_n(static_cast<const abi::u32*>(move.from.values) + first, count, to);
    });
  });
}

void gpu_radix_sort(const Workspace& work, const Sorting& sorting) {
  Call call;
  call.n = sorting.n;
  const GpuPlan plan = sort_family.gpu_plan(sort_kernel(sorting.key, carried_bytes(sorting)).code,
                                            call, work.queue.gpu()->properties());
  Staging staging(work, sorting, plan.scratch.work);
  if (work.is_dry()) return;
  abi::SortJob& job = staging.job;
  job.counts = work.counters<abi::SortCounts>();
  job.items = plan.grain;
  job.tiles = static_cast<abi::i32>(plan.passes[1].geometry.blocks);
  if (moves_anything(staging.in)) work.step(sorting.n, staging.in);
  work.launch(staging.kernel, plan.passes[0], job);
  for (job.digit = 0; job.digit < skeleton::sort_digits(int(size_of(sorting.key))); ++job.digit)
    work.launch(staging.kernel, plan.passes[1], job);
  if (moves_anything(staging.out)) work.step(sorting.wanted, staging.out);
}

}  // namespace

const Kernel& sort_kernel(Type key, std::size_t value_bytes) {
  static KernelsByType kernels[] = {KernelsByType("radix_sort", "_keys"),
                                    KernelsByType("radix_sort", "_pairs32"),
                                    KernelsByType("radix_sort", "_pairs64")};
  return kernels[value_bytes / 4][sorted_as(key)];
}

void cpu_sort(Carving scratch, const Sorting& sorting, int threads) {
  if (sorting.n == 0) return;
  Staging staging(scratch, sorting, threads * sizeof(abi::u64[abi::sort_radix]));
  if (scratch.is_dry()) return;
  staging.job.threads = threads;
  move_on_cpu(staging.in, abi::i64(sorting.n), threads);
  staging.kernel.code.cpu[cpu_isa()](&staging.job, nullptr);
  move_on_cpu(staging.out, abi::i64(sorting.wanted), threads);
}

void sort_in(Workspace work, const Sorting& sorting) {
  if (sorting.n == 0) return;
  if (work.on_gpu()) {
    const bool is_short = sorting.n <= tuning::most_merged(int(size_of(sorting.key)));
    return is_short ? merge_sort(work, sorting) : gpu_radix_sort(work, sorting);
  }
  const int most_threads = most_threads_for(sort_traffic(sorting.key, sorting.n));
  if (work.is_dry()) return cpu_sort(work, sorting, most_threads);
  work.on_cpu([scratch = Carving(work), sorting, most_threads] {
    Sorting now = sorting;
    now.n = skeleton::shortened(abi::i64(sorting.n), sorting.length);
    now.wanted = std::min(now.wanted, now.n);
    cpu_sort(scratch, now, std::min(most_threads, threads_for(sort_traffic(now.key, now.n))));
  });
}

}  // namespace kiln::detail
