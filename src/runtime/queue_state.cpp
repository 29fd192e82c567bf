#include "runtime/queue_state.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "runtime/fail.hpp"

namespace kiln::detail {

QueueState::QueueState(Device device, Kind kind, Stream stream)
    : device_(device), kind_(kind), stream_(stream) {
  if (device.backend == Backend::cpu) {
    if (kind == Kind::foreign)
      fail("Queue::wrap takes a stream of a GPU; on the CPU make a Queue(Device::cpu())");
    return;
  }
  gpu_ = &gpu_at(device.ordinal);
  if (kind == Kind::own) {
    owned_ = OwnedStream(gpu_->create_stream(true), {gpu_});
    stream_ = owned_.get();
  }
  if (kind == Kind::foreign && !gpu_->is_blocking(stream)) foreign_.emplace(*gpu_, stream);
}

QueueState::~QueueState() {
  if (gpu_ == nullptr) {
    delete mailbox_;
  } else if (mailbox_ != nullptr) {
    try {
      gpu_->synchronize(stream_);  // Queued kernels may still write to the mailbox.
    } catch (const std::exception&) {
      // Then none of them will run.
    }
    gpu_->free_mapped(mailbox_);
  }
}

void QueueState::release() noexcept {
  if (--owners_ == 0) delete this;
}

const Buffer& QueueState::scratch(Area area, std::size_t bytes) {
  std::shared_ptr<Buffer>& held = areas_[static_cast<std::size_t>(area)];
  if (!held || held->bytes() < bytes) {
    // The owner of a foreign stream may have captured the old scratch without our knowing.
    if (held && kind_ == Kind::foreign) {
      bytes = std::max(bytes, 2 * held->bytes());
      outgrown_.push_back(held);
    }
    held.reset();
    auto grown = std::make_shared<Buffer>((bytes + 255) / 256, 256, device_);
    if (area != Area::work) fill(nullptr, {grown->data(), grown->bytes(), Type::u8, device_}, 0);
    held = std::move(grown);
  }
  if (recording_ && std::find(recording_->scratch.begin(), recording_->scratch.end(), held) ==
                        recording_->scratch.end()) {
    recording_->scratch.push_back(held);
  }
  return *held;
}

std::size_t QueueState::scratch_bytes() const {
  std::size_t bytes = 0;
  for (const auto& area : areas_) bytes += area ? area->bytes() : 0;
  for (const auto& area : outgrown_) bytes += area->bytes();
  return bytes;
}

Mailbox& QueueState::mailbox() {
  if (mailbox_ == nullptr)
    mailbox_ =
        gpu_ != nullptr ? new (gpu_->allocate_mapped(sizeof(Mailbox))) Mailbox{} : new Mailbox{};
  return *mailbox_;
}

void QueueState::wait() {
  if (recording_)
    fail("a queue cannot be waited for while it captures; wait after replaying the graph");
  if (gpu_ != nullptr) on_gpu([&](Stream stream) { gpu_->synchronize(stream); });
  throw_if_faulted();
}

void QueueState::wait_for_signal() {
  constexpr unsigned spins_per_query = 1 << 16;  // A kernel that fails never signals.
  const std::atomic_ref<std::uint32_t> done(mailbox().done);
  for (unsigned spins = 1; gpu_ != nullptr && done.load(std::memory_order_acquire) == 0; ++spins) {
    if (spins % spins_per_query == 0 && gpu_->is_idle(stream_)) break;
  }
  throw_if_faulted();
}

void QueueState::throw_if_faulted() {
  if (mailbox_ != nullptr && std::atomic_ref(mailbox_->fault).exchange(0) != 0) {
    fail("a gather met an index out of range, and took 0 for that element; check the indices");
  }
}

void QueueState::begin_capture() {
  if (recording_) fail("this queue is already capturing; captures do not nest");
  auto graph = std::make_unique<GraphState>();
  if (gpu_ != nullptr) {
    // Recording on a non-blocking stream leaves the legacy stream free for allocation and other
    // threads.
    recorder_ = OwnedStream(gpu_->create_stream(false), {gpu_});
    gpu_->begin_capture(recorder_.get());
  }
  recording_ = std::move(graph);
}

std::unique_ptr<GraphState> QueueState::end_capture() {
  std::unique_ptr<GraphState> graph = std::move(recording_);
  const OwnedStream recorder = std::move(recorder_);
  if (gpu_ != nullptr) graph->gpu_graph = gpu_->end_capture(recorder.get());
  graph->queue = this;
  retain();
  return graph;
}

void QueueState::replay(const GraphState& graph) {
  if (recording_)
    fail("a graph cannot be replayed while its queue captures; repeat its calls instead");
  if (std::any_of(graph.storage.begin(), graph.storage.end(),
                  [](const auto& storage) { return storage.expired(); })) {
    fail(
        "a matrix or hash table in this graph has been rebuilt or destroyed; capture the graph "
        "again");
  }
  if (gpu_ != nullptr) on_gpu([&](Stream stream) { gpu_->launch_graph(graph.gpu_graph, stream); });
  for (const auto& work : graph.cpu_work) work();
}

QueueState& default_queue(Device device) {
  // A thread_local object would be destroyed before the static objects that may still need it.
  using Queues = std::vector<QueueState*>;
  static thread_local Queues* queues = nullptr;
  if (queues == nullptr) {
    static const pthread_key_t at_thread_exit = [] {
      pthread_key_t key{};
      pthread_key_create(&key, [](void*) {
        const std::unique_ptr<Queues> ending(std::exchange(queues, nullptr));
        for (QueueState* queue : *ending) queue->release();
      });
      return key;
    }();
    queues = new Queues;
    pthread_setspecific(at_thread_exit, queues);
  }
  for (QueueState* queue : *queues) {
    if (queue->device() == device) return *queue;
  }
  queues->reserve(queues->size() + 1);
  return *queues->emplace_back(new QueueState(device, QueueState::Kind::legacy));
}

QueueState& Access::state(const Queue& queue) { return alive(queue.state_, "Queue"); }

QueueState& queue_on(Queue* queue, Device device, const char* caller) {
  if (queue == nullptr) return default_queue(device);
  QueueState& state = Access::state(*queue);
  if (state.device() != device)
    fail(caller, ": the data is on ", device, " but the queue is on ", state.device(),
         "; use a queue of that device");
  return state;
}

}  // namespace kiln::detail
