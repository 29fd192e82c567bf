// Checks a join, and queues the stages of job.hpp.
#include <bit>
#include <kiln/join.hpp>

#include "families/join/job.hpp"
#include "families/sort/host/plan.hpp"
#include "runtime/basic_steps.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using abi::i64;
using abi::u32;
using skeleton::JoinJob;
using skeleton::JoinRow;
using skeleton::JoinStage;

constinit KernelsByType kernels("join");
constexpr int threads = tuning::join_threads;

class Joining {
 public:
  /// Queues the first two stages.
  Joining(Workspace work, const JoinInputs& inputs, i64* count)
      : work_(work), kernel_(kernels[rank_type(inputs.left.type)]) {
    const Range& right = inputs.right;
    const bool has_pairs = gives_pairs(inputs.how);
    job_.order = key_order(right.type, Order::ascending);
    job_.left = inputs.left.data;
    job_.left_size = i64(inputs.left.size);
    job_.left_length = work.queue.length;
    job_.right_size = i64(right.size);
    job_.right_length = static_cast<const i64*>(inputs.right_length.data);
    job_.keeps_matched = inputs.how != Join::anti;
    job_.keeps_unmatched = inputs.how == Join::left || inputs.how == Join::anti;
    job_.count = count;
    const std::size_t cached = work.on_gpu() ? 0
                                             : std::min(right.size * tuning::cpu_buckets_for_key,
                                                        tuning::cpu_most_cached_buckets);
    job_.directory_bits =
        int(std::bit_width(std::max({right.size / tuning::keys_in_bucket, cached, 1UL})));

    const abi::Records sorted{work_.take(right.bytes()),
                              work_.take<u32>(has_pairs ? right.size : 0)};
    job_.sorted = sorted.keys;
    job_.indices = static_cast<const u32*>(sorted.values);
    sort_in(work_, {.key = right.type,
                    .n = right.size,
                    .value_bytes = has_pairs ? sizeof(u32) : 0,
                    .order = Order::ascending,
                    .from = {right.data},
                    .to = sorted,
                    .length = job_.right_length});
    job_.directory = work_.take<u32>((std::size_t{1} << job_.directory_bits) + 1);
    if (job_.indices != nullptr) {
      job_.has_repeats = work_.take<u32>(1);
      job_.listed = work_.take<skeleton::JoinTotals>(1);
      work_.step(1, skeleton::Fill{job_.has_repeats, 0, sizeof(u32)});
    }
    const std::size_t steps = skeleton::directory_steps(job_);
    run(JoinStage::directory, {{blocks_for(steps, threads), threads}, "_directory"}, 16 * steps);
  }

  void count() { probe(); }

  /// The rows that stage 3 may list for so many pairs. They take no more bytes than the pairs.
  std::size_t rows_for(std::size_t pairs) const {
    return job_.listed == nullptr ? 0 : std::min<std::size_t>(job_.left_size, pairs);
  }

  void write(const JoinOutputs& outputs) {
    write(outputs, work_.take<JoinRow>(rows_for(outputs.left.size)));
  }

  void write(const JoinOutputs& outputs, JoinRow* rows) {
    const std::size_t room = outputs.left.size;
    job_.rows = rows;
    job_.to_left = static_cast<i64*>(outputs.left.data);
    job_.to_right = static_cast<i64*>(outputs.right.data);
    job_.room = i64(room);
    job_.overflow = work_.queue.faults().arm(
        "join",
        "the result is longer than its outputs; the count says how long, so make room for that");
    probe();
    if (job_.listed == nullptr || room == 0) return;
    const std::size_t tiles = blocks_for(room, std::size_t{threads} * tuning::expand_items);
    run(JoinStage::expand, {{tiles, threads}, "_expand", 8}, 2 * outputs.left.bytes());
  }

 private:
  void probe() {
    const std::size_t tiles =
        blocks_for(std::max<i64>(job_.left_size, 1), std::size_t{threads} * tuning::probe_items);
    if (work_.on_gpu()) job_.look_back = work_.look_back(tiles, sizeof(skeleton::JoinTotals));
    run(JoinStage::probe, {{tiles, threads}}, 64 * job_.left_size);
  }

  void run(JoinStage stage, const Pass& pass, std::size_t bytes) {
    job_.stage = stage;
    work_.on_gpu() ? work_.launch(kernel_, pass, job_) : work_.run_on_cpu(kernel_, job_, bytes);
  }

  Workspace work_;
  const Kernel& kernel_;
  JoinJob job_{};
};

CheckedCall& with_inputs(CheckedCall& call, const JoinInputs& inputs) {
  for (const Range* side : {&inputs.left, &inputs.right}) {
    if (side->size >= skeleton::no_match)
      fail("join: a side has ", side->size, " keys, but must have under 2^32 - 1; split it");
  }
  call.reads("left keys", inputs.left).as_keys();
  call.reads("right keys", inputs.right).of_type(inputs.left.type);
  return call.reads("right lengths", inputs.right_length);
}

}  // namespace

void join_into(Queue* queue, const JoinInputs& inputs, const JoinOutputs* outputs, Range count) {
  CheckedCall call("join");
  with_inputs(call, inputs).writes_count(count);
  if (outputs != nullptr) {
    call.writes("left indices", outputs->left).of_type(Type::i64);
    if (gives_pairs(inputs.how))
      call.writes("right indices", outputs->right)
          .of_type(Type::i64)
          .as_long_as("left indices", outputs->left);
    else if (outputs->right.size > 0)
      fail("join: a semi or anti join has no right indices; pass an empty view for them");
  }
  with_workspace(call.begin(queue, true), [&](const Workspace& work) {
    Joining joining(work, inputs, static_cast<i64*>(count.data));
    outputs != nullptr ? joining.write(*outputs) : joining.count();
  });
}

void join_and_allocate(Queue* queue, const JoinInputs& inputs,
                       const std::function<JoinOutputs(std::size_t)>& allocate) {
  CheckedCall call("join");
  QueueState& on = with_inputs(call, inputs).begin(queue, false);
  if (on.is_capturing())
    fail("join: a graph cannot wait for the result's length; pass outputs that have room for it");
  with_workspace(on, [&](Workspace work) {
    i64* count = work.take<i64>(1);
    Joining joining(work, inputs, count);
    if (work.is_dry()) return;
    joining.count();
    const JoinOutputs outputs = allocate(read_back(on, count));
    const Buffer rows(joining.rows_for(outputs.left.size), sizeof(JoinRow), on.device());
    joining.write(outputs, static_cast<JoinRow*>(rows.data()));
    on.wait();
  });
}

}  // namespace kiln::detail
