#include "families/scatter/host/plan.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "families/hash/host/plan.hpp"
#include "families/scatter/layout.hpp"
#include "kernels/host/shape_of.hpp"
#include "runtime/row_launch.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using Sketch = std::array<abi::u32, skeleton::sketch_size>;

constexpr const char* stray_index =
    "a scatter met an index out of range, and wrote nothing for it; check the indices";

/// Calls f(parameter, range) for each vector or table that the row updates.
template <class F>
void each_target(const Call& call, F f) {
  for (std::size_t k = 0; k < call.kernel->parameters.size(); ++k) {
    if (is_updated(call.kernel->parameters[k]))
      f(call.kernel->parameters[k], (*call.arguments)[k].range);
  }
}

int count_targets(const Call& call, bool only_tables = false) {
  int count = 0;
  each_target(call, [&](const Parameter& target, const Range&) {
    count += !only_tables || target.role == Role::table;
  });
  return count;
}

skeleton::Binned binned(const Parameter& target, const Range& range) {
  const abi::Number number = number_of(target.type);
  return {range.size, target.update, number.bytes, number.is_float};
}

TableOperand& table_at(const Range& range) {
  return static_cast<TableOperand&>(*static_cast<Container*>(range.data));
}

std::size_t sketch_bytes(const Call& call) { return count_targets(call, true) * sizeof(Sketch); }

std::size_t tile(const Code& /*code*/, Backend backend) {
  return backend == Backend::cpu ? tuning::cpu_usual_chunk : 16 * tuning::scatter_least_share;
}

GpuPlan gpu_plan(const Code& code, const Call& call, const GpuProperties& gpu) {
  const int targets = count_targets(call);
  const std::size_t waves = blocks_for(call.n + 1, tuning::scatter_most_share * gpu.sm_count);
  const std::size_t blocks =
      std::min(blocks_for(call.n + 1, tuning::scatter_least_share), waves * gpu.sm_count);
  const int most_threads = tuning::scatter_threads(targets);
  const int threads =
      code.shape->state > 0
          ? most_threads
          : std::clamp(int(std::bit_ceil(blocks_for(call.n, blocks))), 32, most_threads);
  const std::size_t most =
      std::min<std::size_t>(tuning::scatter_shared_bytes, gpu.shared_bytes - 8192);
  if (call.stage == skeleton::rehearsal_stage)
    return {{{{blocks, threads, sketch_bytes(call)}, "_keys"}}, {.work = sketch_bytes(call)}};

  const int room = int(most / targets) / 16 * 16;
  skeleton::GpuPlaces places(abi::i64(call.n), abi::u32(blocks), room);
  each_target(call, [&](const Parameter& target, const Range& range) {
    if (target.role == Role::table)
      places.take(int(size_of(target.key_type)), int(size_of(target.type)));
    else places.take(binned(target, range));
  });
  return {{{{blocks, threads, places.shared, most}}},
          {.counters = skeleton::PostedTotals{abi::u32(blocks)}.end(code.shape->state)},
          room};
}

int workers_for(const Call& call, int threads) {
  if (threads == 1) return 1;
  std::size_t workers = threads;
  each_target(call, [&](const Parameter& target, const Range& range) {
    if (target.role == Role::table) {
      if (call.n < tuning::cpu_least_shared_grouping) workers = 1;
    } else if (binned(target, range).has_cells() && (threads < tuning::cpu_least_sharing_threads ||
                                                     range.size < tuning::cpu_least_shared_bins)) {
      workers = std::min(workers, call.n / (tuning::cpu_elements_per_bin * range.size + 1));
    }
  });
  return std::max(int(workers), 1);
}

CpuPlan cpu_plan(const Code& code, const Call& call) {
  std::size_t scattered = 0;
  bool is_plain = true;
  each_target(call, [&](const Parameter& target, const Range& range) {
    scattered += 8 * call.n;
    const skeleton::Binned bins = binned(target, range);
    const auto n = abi::i64(call.n);
    is_plain &=
        target.role == Role::target && !bins.needs_wide_sums(n) && !bins.gains_from_copies(n);
  });
  if (call.stage == skeleton::rehearsal_stage) return {sketch_bytes(call), scattered};
  const int workers = workers_for(
      call, most_threads_for(call.n * (code.shape->loaded + code.shape->stored) + scattered));
  if (is_plain && workers == 1) return {skeleton::chunk_totals_bytes(code.shape->state)};
  skeleton::CpuPlaces places(abi::i64(call.n), workers, code.shape->state);
  each_target(call, [&](const Parameter& target, const Range& range) {
    if (target.role == Role::table) places.take_groups();
    else places.take(binned(target, range));
  });
  return {places.bytes, scattered, workers};
}

/// Eight standard errors above the estimate; a table's own slack comes on top of that.
std::size_t most_distinct(const Sketch& sketch) {
  constexpr double size = skeleton::sketch_size;
  double harmonic = 0;
  for (const abi::u32 rank : sketch) harmonic += std::ldexp(1, -static_cast<int>(rank));
  const auto unused = static_cast<double>(std::count(sketch.begin(), sketch.end(), 0));
  const double raw = 0.7213 * size * size / harmonic;
  const double estimate = raw < 2.5 * size && unused > 0 ? size * std::log(size / unused) : raw;
  return static_cast<std::size_t>(1.26 * estimate) + 16;
}

/// A short form grows its tables for the keys that a rehearsal counts, not for all its elements.
void pack_own(QueueState& queue, const Call& call, Words& words) {
  std::vector<std::size_t> keys;
  if (call.most_keys > 0) {
    keys = {call.most_keys};
  } else if (call.may_wait && call.stage != skeleton::rehearsal_stage) {
    bool all_fit = true;
    each_target(call, [&](const Parameter& target, const Range& range) {
      all_fit &= target.role != Role::table || table_at(range).takes_without_count(queue, call.n);
    });
    if (!all_fit) keys = count_distinct_keys(queue, call);
  }
  std::size_t next = 0;
  each_target(call, [&](const Parameter& target, const Range& range) {
    const char* row = call.kernel->pattern;
    if (target.role == Role::target) {
      return words.put(skeleton::Target<skeleton::Aggregate<abi::u8, abi::Update::assign>>{
          static_cast<abi::u8*>(range.data), range.size, queue.faults().arm(row, stray_index)});
    }
    TableOperand& table = table_at(range);
    abi::u64 limit = 0;
    if (!call.may_wait) limit = table.promise_room(queue, call.n, row);
    else if (call.stage != skeleton::rehearsal_stage)
      table.make_room(queue, keys.empty() ? call.n : keys[next++], call.n);
    table.pack(*call.kernel, words);
    words.put(limit);
    words.put(
        queue.faults().arm(row, "an update found the table full, and left keys out; reserve more"));
    words.put(skeleton::Rule{target.update, number_of(target.type)});
  });
}

}  // namespace

std::vector<std::size_t> count_distinct_keys(QueueState& queue, Call call) {
  call.stage = skeleton::rehearsal_stage;
  const auto scratch = queue.scratch(Area::work, sketch_bytes(call));
  void* memory = scratch.get();
  set_bytes(queue, memory, 0, sketch_bytes(call));
  launch_row(queue, *call.kernel, call, true, false);
  std::vector<std::size_t> counts(count_targets(call, true));
  for (std::size_t k = 0; k < counts.size(); ++k)
    counts[k] = std::min(most_distinct(read_back(queue, static_cast<Sketch*>(memory) + k)), call.n);
  return counts;
}

constinit const Family scatter_family{.name = "scatter",
                                      .gpu_plan = gpu_plan,
                                      .cpu_plan = cpu_plan,
                                      .tile = tile,
                                      .takes_length = true,
                                      .pack_own = pack_own};

}  // namespace kiln::detail
