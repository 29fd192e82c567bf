// The inside of a queue: its stream, its scratch, and the graph that it may be recording.
#pragma once

#include <functional>
#include <kiln/argument.hpp>
#include <optional>

#include "runtime/capture.hpp"
#include "runtime/faults.hpp"
#include "runtime/mailbox.hpp"
#include "runtime/script.hpp"
#include "runtime/stream_order.hpp"

namespace kiln::detail {

struct GraphState {
  QueueState* queue = nullptr;
  std::shared_ptr<Script> script;
  struct {
    const std::uint8_t* flag = nullptr;
    std::shared_ptr<Buffer> rounds;
    std::optional<Script> script;
  } loop;  ///< The last that it was replayed in.
  Capture capture{Capture::Owner::kiln};
  GraphState* outer = nullptr;  ///< While it is recorded: what this thread was recording before.
};

/// Shared by a Queue and its graphs.
class QueueState {
 public:
  /// With a stream of its own, or the caller's; or for work on the legacy stream.
  explicit QueueState(Device device);
  QueueState(Device device, Stream wrapped);
  QueueState(Device device, Legacy why);
  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;
  void retain() { ++owners_; }
  void release() noexcept;

  Device device() const { return device_; }
  Gpu* gpu() const { return gpu_; }
  Legacy legacy() const { return legacy_.value_or(Legacy::wrapped); }
  /// Hands the stream to the caller, who may then launch on it, or capture it.
  Stream lend_stream();

  /// Every call starts here: it finds the captures that concern it.
  void begin_call();
  bool is_capturing() const { return capture_ != nullptr; }
  bool is_captured_by_caller() const { return capture_ != nullptr && !recording_; }
  /// Whether `note` has anyone to tell.
  bool takes_notes() const { return capture_ != nullptr || !open_captures_.empty(); }
  /// Says what memory the call uses, before it does.
  void note(const Range& range, Use use) {
    if (takes_notes() && range.data != nullptr && range.size > 0) tell_captures(range, use);
  }
  /// For one of a container's buffers.
  void note(const void* data, Use use) {
    note({const_cast<void*>(data), 1, Type::u8, device_}, use);
  }

  /// At least `bytes`, until the next call for the same area. Hold the pointer until all work that
  /// uses the memory is queued: a queue that nobody owns keeps no large scratch.
  std::shared_ptr<char> scratch(Area area, std::size_t bytes);
  /// The area for look-back words, all of which a kernel may have to reset.
  const Buffer& status_scratch(std::size_t bytes) { return *kept_scratch(Area::status, bytes); }
  std::size_t scratch_bytes() const;
  void drop_scratch() { areas_ = {}; }
  Mailbox& mailbox();
  QueueFaults& faults() { return faults_; }

  /// Calls `enqueue(stream)`, in order with the calls that name no queue.
  template <class Enqueue>
  void on_gpu(Enqueue enqueue) {
    if (recording_) return enqueue(recorder_.get());
    if (wrapped_) wrapped_->catch_up();
    on_stream(enqueue);
  }

  /// Runs `work` now, or records it. It must own all that it needs.
  template <class Work>
  void on_cpu(const Work& work) {
    if (recording_) recording_->script->add(std::function<void()>(work));
    else work();
  }

  void wait();
  /// Like `wait`, for a kernel that raises the mailbox's `done`: sooner than the driver would say
  /// so.
  void wait_for_signal();
  void wait_for(QueueState& earlier);

  void begin_capture();
  std::unique_ptr<GraphState> end_capture();
  void replay(const GraphState& graph);
  void replay_while(GraphState& graph, const Range& flag, std::int64_t most);

  /// If set, it gives the large scratch: memory that lasts until the present call has been queued.
  std::function<void*(std::size_t bytes)> lend_scratch;
  /// Set whenever large scratch has come from kiln's own pool.
  bool took_large_scratch = false;

  /// Within `Queue::with_length`: the count, on the device.
  const std::int64_t* length = nullptr;

 private:
  QueueState(Device device, std::optional<Legacy> legacy, Stream stream);
  ~QueueState();

  template <class Enqueue>
  void on_stream(Enqueue enqueue) {
    if (legacy_) order_->on_legacy(*legacy_, enqueue);
    else enqueue(stream_);
  }
  const std::shared_ptr<Buffer>& kept_scratch(Area area, std::size_t bytes);
  std::shared_ptr<char> passing_scratch(std::size_t bytes);
  void begin_replay(const GraphState& graph);
  void play(const Script& script);
  void find_open_captures();
  void tell_captures(const Range& range, Use use);

  Device device_;
  Gpu* gpu_;
  StreamOrder* order_;
  std::optional<Legacy> legacy_;
  Stream stream_;
  OwnedStream owned_;
  OwnedStream recorder_;
  Areas areas_;
  std::optional<WrappedStream> wrapped_;
  bool caller_has_stream_ = false;
  std::unique_ptr<GraphState> recording_;
  Capture* capture_ = nullptr;           ///< That of `recording_`, or the caller's.
  std::vector<Capture*> open_captures_;  ///< For a call that names no queue: all of its thread.
  BorrowedMailbox mailbox_;
  QueueFaults faults_;
  int owners_ = 1;
};

/// Begins a call on one of this thread's queues on the legacy stream.
QueueState& default_queue(Device device, Legacy why = Legacy::ordered);

/// Waits on each device on which this thread has made a call without a queue.
void wait_for_default_queues();

struct Access {
  static QueueState& state(const Queue& queue);
  /// A second handle of the same queue.
  static Queue share(const Queue& queue) {
    state(queue).retain();
    return Queue(&state(queue));
  }
  static const RawArgument& raw(const Argument& argument) { return argument.raw_; }
  static Argument argument(const RawArgument& raw) { return {raw.kind, raw.range, raw.bits}; }
};

/// Begins a call on the given queue, which must be on `device`, or else on the default one.
QueueState& queue_on(Queue* queue, Device device, const char* caller, bool takes_length = false);

}  // namespace kiln::detail
