#include <kiln/queue.hpp>

#include "runtime/fail.hpp"
#include "runtime/queue_state.hpp"

namespace kiln {

using detail::Access;
using detail::QueueState;

Graph::Graph(Graph&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}

Graph& Graph::operator=(Graph&& other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

Graph::~Graph() {
  if (state_ == nullptr) return;
  QueueState* queue = state_->queue;
  delete state_;
  queue->release();
}

void Graph::replay() const { detail::alive(state_, "Graph").queue->replay(*state_); }

void Graph::replay_while(ScalarView<const bool> flag, std::int64_t most) const {
  detail::alive(state_, "Graph").queue->replay_while(*state_, flag.view(), most);
}

Queue::Queue(Device device) : state_(new QueueState(device)) {}

Queue Queue::wrap(Stream stream, Device device) { return Queue(new QueueState(device, stream)); }

Queue::Queue(Queue&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}

Queue& Queue::operator=(Queue&& other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

Queue::~Queue() {
  if (state_ != nullptr) state_->release();
}

Device Queue::device() const { return Access::state(*this).device(); }

Stream Queue::stream() const { return Access::state(*this).lend_stream(); }

void Queue::wait() { Access::state(*this).wait(); }

void Queue::wait_for(const Queue& other) {
  QueueState& waiter = Access::state(*this);
  QueueState& earlier = Access::state(other);
  if (&waiter != &earlier) waiter.wait_for(earlier);
}

std::size_t Queue::scratch_bytes() const { return Access::state(*this).scratch_bytes(); }

void Queue::begin_capture() { Access::state(*this).begin_capture(); }

Graph Queue::end_capture() { return Graph(Access::state(*this).end_capture().release()); }

void Queue::abandon_capture() noexcept {
  try {
    end_capture();
  } catch (const std::exception&) {
    return;  // The caller's own exception is on its way.
  }
}

const std::int64_t* Queue::begin_length(ScalarView<const std::int64_t> count) {
  if (count.data() == nullptr || count.device() != device())
    detail::fail("with_length: the count must be a scalar on ", device());
  return std::exchange(Access::state(*this).length, count.data());
}

void Queue::end_length(const std::int64_t* outer) { Access::state(*this).length = outer; }

}  // namespace kiln
