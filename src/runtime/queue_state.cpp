#include "runtime/queue_state.hpp"

#include <pthread.h>

#include "runtime/fail.hpp"
#include "runtime/per_device.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

/// A job that needs more takes long enough to pay for a new allocation.
constexpr std::size_t most_kept_scratch = 32 << 20;

thread_local GraphState* innermost_recording = nullptr;

/// A thread_local object would be destroyed before the static objects that may still need it.
using Queues = std::vector<QueueState*>;
thread_local Queues* default_queues = nullptr;

std::optional<Legacy> if_legacy(Stream stream) {
  return is_legacy(stream) ? std::optional(Legacy::wrapped) : std::nullopt;
}

}  // namespace

QueueState::QueueState(Device device, std::optional<Legacy> legacy, Stream stream)
    : device_(device),
      gpu_(device.backend == Backend::cuda ? &gpu_at(device.ordinal) : nullptr),
      order_(gpu_ != nullptr ? &per_device<StreamOrder>(device) : nullptr),
      legacy_(legacy),
      stream_(stream),
      faults_(device, legacy == Legacy::ordered) {}

QueueState::QueueState(Device device) : QueueState(device, std::nullopt, nullptr) {
  if (gpu_ == nullptr) return;
  owned_ = OwnedStream(gpu_->create_stream(true), {gpu_});
  stream_ = owned_.get();
}

QueueState::QueueState(Device device, Stream wrapped)
    : QueueState(device, if_legacy(wrapped), wrapped) {
  if (gpu_ == nullptr)
    fail("Queue::wrap takes a stream of a GPU; on the CPU make a Queue(Device::cpu())");
  if (legacy_) return;
  wrapped_.emplace(*order_, wrapped);
  caller_has_stream_ = true;
}

QueueState::QueueState(Device device, Legacy why) : QueueState(device, why, legacy_stream) {}

QueueState::~QueueState() {
  if (owned_) order_->forget(stream_);
  faults_.note_join();
}

void QueueState::release() noexcept {
  if (--owners_ == 0) delete this;
}

Stream QueueState::lend_stream() {
  if (recording_) return recorder_.get();
  caller_has_stream_ = gpu_ != nullptr && !legacy_;
  if (wrapped_) {
    wrapped_->claim();
    wrapped_->catch_up();  // The caller's kernels may use fresh vectors.
  }
  return stream_;
}

void QueueState::begin_call() {
  if (legacy_ == Legacy::ordered) {
    faults_.note_join();
    find_open_captures();
  } else if (caller_has_stream_ && !recording_) {
    if (wrapped_) wrapped_->claim();
    capture_ = Capture::of_caller(device_, stream_);
  }
}

void QueueState::find_open_captures() {
  open_captures_.clear();
  for (GraphState* graph = innermost_recording; graph != nullptr; graph = graph->outer)
    open_captures_.push_back(&graph->capture);
  if (order_ == nullptr) return;
  for (const Stream stream : order_->streams_of_this_thread()) {
    if (Capture* capture = Capture::of_caller(device_, stream)) open_captures_.push_back(capture);
  }
}

void QueueState::tell_captures(const Range& range, Use use) {
  if (capture_ != nullptr) capture_->note_inside(range, use);
  for (Capture* capture : open_captures_) capture->note_outside(range, use);
}

std::shared_ptr<char> QueueState::scratch(Area area, std::size_t bytes) {
  const bool has_owner = legacy_ != Legacy::ordered && !lend_scratch;
  if (bytes <= most_kept_scratch || has_owner || is_capturing()) {
    const std::shared_ptr<Buffer>& kept = kept_scratch(area, bytes);
    return {kept, static_cast<char*>(kept->data())};
  }
  std::shared_ptr<char> passing = passing_scratch(bytes);
  if (area != Area::work) set_bytes(*this, passing.get(), 0, bytes);
  return passing;
}

std::shared_ptr<char> QueueState::passing_scratch(std::size_t bytes) {
  if (lend_scratch) return {std::shared_ptr<char>(), static_cast<char*>(lend_scratch(bytes))};
  took_large_scratch = true;
  const auto buffer = std::make_shared<Buffer>(blocks_for(bytes, 256), 256, device_);
  return {buffer, static_cast<char*>(buffer->data())};
}

const std::shared_ptr<Buffer>& QueueState::kept_scratch(Area area, std::size_t bytes) {
  Areas& areas = is_captured_by_caller() ? capture_->areas_of(stream_) : areas_;
  std::shared_ptr<Buffer>& held = areas[static_cast<std::size_t>(area)];
  if (!held || held->bytes() < bytes) {
    held.reset();
    auto grown = std::make_shared<Buffer>(blocks_for(bytes, 256), 256, device_);
    if (area != Area::work)
      set_bytes(default_queue(device_, Legacy::fresh), grown->data(), 0, grown->bytes());
    held = std::move(grown);
  }
  if (capture_ != nullptr) capture_->keep(held);
  return held;
}

std::size_t QueueState::scratch_bytes() const {
  std::size_t bytes = 0;
  for (const auto& area : areas_) bytes += area ? area->bytes() : 0;
  return bytes;
}

Mailbox& QueueState::mailbox() {
  if (!mailbox_) mailbox_ = borrow_mailbox(device_);
  return *mailbox_;
}

void QueueState::wait() {
  begin_call();
  if (is_capturing())
    fail("a queue cannot be waited for while it captures; wait after replaying the graph");
  if (gpu_ != nullptr) on_gpu([&](Stream stream) { gpu_->synchronize(stream); });
  faults_.report();
}

void QueueState::wait_for_signal() {
  constexpr unsigned most_spins = 1 << 16;  // A kernel that fails never signals.
  const std::atomic_ref<std::uint32_t> done(mailbox().done);
  for (unsigned spins = 1; gpu_ != nullptr && done.load(std::memory_order_acquire) == 0; ++spins) {
    if (spins % most_spins != 0) continue;
    if (!gpu_->legacy_is_usable()) return wait();
    if (gpu_->is_idle(stream_)) break;
  }
  faults_.report();
}

void QueueState::wait_for(QueueState& earlier) {
  begin_call();
  if (is_capturing() || earlier.recording_ ||
      (earlier.caller_has_stream_ && earlier.gpu_->capture_of(earlier.stream_) != no_capture)) {
    fail("wait_for cannot be captured; a graph holds the work of one queue");
  }
  if (earlier.device_ != device_) {
    if (earlier.gpu_ != nullptr)
      earlier.on_stream([&](Stream stream) { earlier.gpu_->synchronize(stream); });
    return earlier.faults_.report();
  }
  faults_.note_join();
  if (gpu_ == nullptr) return;  // Work on the CPU is done when its call returns.
  earlier.on_stream([&](Stream from) { on_stream([&](Stream to) { gpu_->order(to, from); }); });
}

void QueueState::begin_capture() {
  if (recording_) fail("this queue is already capturing; captures do not nest");
  auto graph = std::make_unique<GraphState>();
  graph->script = std::make_shared<Script>(gpu_);
  if (gpu_ != nullptr) {
    // Recording on a non-blocking stream leaves the legacy stream free for allocation and other
    // threads.
    recorder_ = OwnedStream(gpu_->create_stream(false), {gpu_});
    gpu_->begin_capture(recorder_.get());
  }
  graph->outer = std::exchange(innermost_recording, graph.get());
  capture_ = &graph->capture;
  recording_ = std::move(graph);
}

std::unique_ptr<GraphState> QueueState::end_capture() {
  std::unique_ptr<GraphState> graph = std::move(recording_);
  innermost_recording = graph->outer;
  capture_ = nullptr;
  const OwnedStream recorder = std::move(recorder_);
  if (gpu_ != nullptr) graph->script->add(std::make_shared<Recording>(*gpu_, recorder.get()));
  graph->script->seal();
  graph->queue = this;
  retain();
  return graph;
}

void QueueState::begin_replay(const GraphState& graph) {
  begin_call();
  if (graph.capture.has_lost_memory()) {
    fail(
        "a vector, matrix or hash table in this graph has been rebuilt or destroyed; capture the "
        "graph again");
  }
  if (is_capturing()) capture_->include(graph.capture);
  faults_.arm_all();
}

void QueueState::play(const Script& script) {
  if (!recording_ || (gpu_ != nullptr && !script.has_loop())) {
    if (gpu_ == nullptr) return script.run(nullptr);
    return on_gpu([&](Stream to) { is_capturing() ? script.add_to(to) : script.run(to); });
  }
  if (gpu_ != nullptr) {
    recording_->script->add(std::make_shared<Recording>(*gpu_, recorder_.get()));
    gpu_->begin_capture(recorder_.get());
  }
  recording_->script->add(script);
}

void QueueState::replay(const GraphState& graph) {
  begin_replay(graph);
  play(*graph.script);
}

void QueueState::replay_while(GraphState& graph, const Range& flag, std::int64_t most) {
  if (flag.data == nullptr || flag.device != device_)
    fail("replay_while: the flag must be a scalar on ", device_);
  if (most < 0) fail("replay_while: the most rounds are ", most, "; give 0 or more");
  begin_replay(graph);
  note(flag, Use::read);
  const auto* address = static_cast<const std::uint8_t*>(flag.data);
  const auto counter = [&] { return std::make_shared<Buffer>(1, sizeof most, device_); };
  if (is_capturing() || gpu_ == nullptr || !gpu_->can_loop()) {
    const auto rounds = is_capturing() ? counter() : nullptr;
    if (rounds) capture_->keep(rounds);
    Script loop(gpu_);
    loop.add(Script::Loop{graph.script, address, most, rounds});
    return play(loop);
  }
  if (!graph.loop.script || graph.loop.flag != address) {
    const auto rounds = counter();
    Script loop(gpu_);
    loop.add(Script::Loop{graph.script, address, Script::preset, rounds});
    loop.seal();
    graph.loop = {address, rounds, std::move(loop)};
  }
  on_gpu([&](Stream to) {
    gpu_->upload(to, graph.loop.rounds->data(), &most, sizeof most);
    graph.loop.script->run(to);
  });
}

QueueState& default_queue(Device device, Legacy why) {
  Queues*& queues = default_queues;
  if (queues == nullptr) {
    static const pthread_key_t at_thread_exit = [] {
      pthread_key_t key{};
      pthread_key_create(&key, [](void*) {
        const std::unique_ptr<Queues> ending(std::exchange(default_queues, nullptr));
        for (QueueState* queue : *ending) queue->release();
      });
      return key;
    }();
    queues = new Queues;
    pthread_setspecific(at_thread_exit, queues);
  }
  auto found = std::find_if(queues->begin(), queues->end(), [&](const QueueState* queue) {
    return queue->device() == device && queue->legacy() == why;
  });
  if (found == queues->end()) {
    queues->reserve(queues->size() + 1);
    found = queues->insert(queues->end(), new QueueState(device, why));
  }
  (*found)->begin_call();
  return **found;
}

void wait_for_default_queues() {
  for (QueueState* queue : default_queues != nullptr ? *default_queues : Queues()) {
    if (queue->legacy() == Legacy::ordered) queue->wait();
  }
}

QueueState& Access::state(const Queue& queue) { return alive(queue.state_, "Queue"); }

QueueState& queue_on(Queue* queue, Device device, const char* caller, bool takes_length) {
  if (queue == nullptr) return default_queue(device);
  QueueState& state = Access::state(*queue);
  if (state.device() != device)
    fail(caller, ": the data is on ", device, " but the queue is on ", state.device(),
         "; use a queue of that device");
  if (state.length != nullptr && !takes_length)
    fail(caller, " cannot take its length from the device; call it outside with_length");
  state.begin_call();
  return state;
}

}  // namespace kiln::detail
