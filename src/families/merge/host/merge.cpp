// Checks and launches merges and set operations.
#include <kiln/merge.hpp>

#include "families/merge/job.hpp"
#include "families/sort/host/keys.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using abi::i64;
using skeleton::TwoListJob;

constinit KernelsByType kernels("merge");

struct SetOperationInfo {
  const char* name;
  skeleton::SetRule rule;
};
/// In the order of `SetOperation`.
constexpr SetOperationInfo set_operations[] = {{"set_union", {true, true, true}},
                                               {"set_intersection", {false, false, true}},
                                               {"set_difference", {true, false, false}},
                                               {"set_symmetric_difference", {true, true, false}}};

void launch_tiles(Workspace work, const Kernel& kernel, Type key, TwoListJob job) {
  constexpr int threads = tuning::two_list_threads;
  const bool is_set = job.count != nullptr;
  const auto n = std::max<std::size_t>(job.sizes.a + job.sizes.b, 1);
  const bool is_short = n <= tuning::most_short_tiles * threads * tuning::two_list_short_items;
  const int items =
      is_short ? tuning::two_list_short_items : tuning::two_list_items(int(rank_bytes(key)));
  job.tile = threads * items - int(is_set);  // A balanced cut may add one key.
  const std::size_t tiles = blocks_for(n, job.tile);
  job.tiles = i64(tiles);
  if (tiles > tuning::most_self_cutting_tiles) {
    job.cuts = work.take<skeleton::Cut<i64>>(tiles + 1);
    const bool are_many = tiles >= tuning::many_cuts;
    const std::size_t lanes =
        (tiles + 1) * (are_many ? tuning::lanes_for_many_cuts : tuning::cutting_lanes);
    work.launch(kernel, {{blocks_for(lanes, threads), threads}, are_many ? "_many_cuts" : "_cuts"},
                job);
  }
  if (is_set) job.look_back = work.look_back(tiles, sizeof(i64));
  const char* suffix = is_set ? (is_short ? "_short_sets" : "_sets") : (is_short ? "_short" : "");
  work.launch(kernel, {{tiles, threads}, suffix}, job);
}

void run(QueueState& queue, const char* caller, const Range& a, const Range& b, Order order,
         TwoListJob job) {
  const Kernel& kernel = kernels[rank_type(a.type)];
  job.a.keys = a.data;
  job.b.keys = b.data;
  job.sizes = {i64(a.size), i64(b.size)};
  job.order = key_order(a.type, order);
  job.unsorted = queue.faults().arm(
      caller, "an input is not sorted in the given order, with any NaNs last; sort it first");
  if (queue.gpu() == nullptr)
    return Workspace{Carving(nullptr), queue}.run_on_cpu(kernel, job, a.bytes() + b.bytes());
  with_workspace(queue, [&](const Workspace& work) { launch_tiles(work, kernel, a.type, job); });
}

CheckedCall& with_lists(CheckedCall& call, const Range& a, const Range& b, const Range& out) {
  call.reads("first keys", a).as_keys().reads("second keys", b).of_type(a.type);
  return call.writes("output keys", out).of_type(a.type);
}

}  // namespace

void merge(Queue* queue, const MergeLists& keys, const MergeLists* values, Order order) {
  const char* caller = values != nullptr ? "merge_by_key" : "merge";
  CheckedCall call(caller);
  with_lists(call, keys.a, keys.b, keys.out);
  if (keys.out.size != keys.a.size + keys.b.size)
    fail(caller, ": the output has ", keys.out.size, " elements, but the inputs have ",
         keys.a.size + keys.b.size, " together");
  TwoListJob job{};
  job.to.keys = keys.out.data;
  if (values != nullptr) {
    const Type type = values->a.type;
    call.reads("first values", values->a).as_values().as_long_as("first keys", keys.a);
    call.reads("second values", values->b).of_type(type).as_long_as("second keys", keys.b);
    call.writes("output values", values->out).of_type(type).as_long_as("output keys", keys.out);
    job.a.values = values->a.data;
    job.b.values = values->b.data;
    job.to.values = values->out.data;
    job.value_bytes = int(size_of(type));
  }
  QueueState& on = call.begin(queue, false);
  if (keys.out.size > 0) run(on, caller, keys.a, keys.b, order, job);
  if (queue == nullptr) on.wait();
}

std::size_t most_keys_of(SetOperation operation, std::size_t a, std::size_t b) {
  const skeleton::SetRule rule = set_operations[int(operation)].rule;
  return rule.only_in_b ? a + b : rule.only_in_a ? a : std::min(a, b);
}

void set_operation(Queue* queue, SetOperation operation, const MergeLists& keys, Range count,
                   Order order) {
  const auto& [caller, rule] = set_operations[int(operation)];
  CheckedCall call(caller);
  with_lists(call, keys.a, keys.b, keys.out).writes_count(count);
  const std::size_t room = most_keys_of(operation, keys.a.size, keys.b.size);
  if (keys.out.size < room)
    fail(caller, ": the output has ", keys.out.size, " elements, but the result may have ", room);
  TwoListJob job{};
  job.to.keys = keys.out.data;
  job.count = static_cast<i64*>(count.data);
  job.room = i64(room);
  job.rule = rule;
  run(call.begin(queue, false), caller, keys.a, keys.b, order, job);
}

}  // namespace kiln::detail
