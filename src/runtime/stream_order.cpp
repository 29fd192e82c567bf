#include "runtime/stream_order.hpp"

#include <algorithm>
#include <kiln/error.hpp>
#include <utility>

namespace kiln::detail {
namespace {

/// With this much memory put off, an allocation sees to it first. No block counts for less than
/// `least_block`, so that the list stays short too.
constexpr std::size_t most_put_off = 256 << 20;
constexpr std::size_t least_block = most_put_off / 1024;

}  // namespace

Stream StreamOrder::enter(Legacy why) {
  const std::uint64_t ticket = tickets_;
  const bool aside = must_step_aside(why);
  if (why == Legacy::ordered && !aside) hold_back_legacy();
  if (aside || (why == Legacy::ordered && owes_drain())) drain();
  const Stream stream = aside ? side_stream() : legacy_stream;
  if (why == Legacy::ordered) free_up_to(ticket, stream);
  return stream;
}

void StreamOrder::leave(Stream stream) {
  if (stream == legacy_stream) ++legacy_uses_;
  else gpu_.synchronize(stream);
}

Stream StreamOrder::side_stream() {
  const std::lock_guard lock(mutex_);
  if (side_ == nullptr) side_ = gpu_.create_stream(false);
  return side_;
}

bool StreamOrder::must_step_aside(Legacy why) {
  if (why != Legacy::wrapped && wrapped_count_ > 0) {
    const std::lock_guard lock(mutex_);
    const auto may_begin_capture = [](const WrappedStream* stream) {
      return stream->blocking_ && !stream->is_mine();
    };
    if (std::any_of(wrapped_.begin(), wrapped_.end(), may_begin_capture)) return true;
  }
  return !gpu_.legacy_is_usable();
}

void StreamOrder::hold_back_legacy() {
  if (wrapped_count_ == 0) return;
  const std::lock_guard lock(mutex_);
  for (WrappedStream* stream : wrapped_) stream->hold_back_legacy();
}

void StreamOrder::drain() {
  const std::uint64_t owed = owed_;
  gpu_.drain();
  paid_ = owed;
}

void* StreamOrder::allocate(std::size_t bytes) {
  if (freed_bytes_ >= most_put_off) on_legacy(Legacy::ordered, [](Stream) {});
  try {
    return allocate_once(bytes);
  } catch (const Error&) {
    trim();
    return allocate_once(bytes);
  }
}

void* StreamOrder::allocate_once(std::size_t bytes) {
  const Stream stream = must_step_aside(Legacy::fresh) ? side_stream() : legacy_stream;
  void* data = gpu_.allocate(bytes, stream);
  leave(stream);
  return data;
}

void StreamOrder::free(void* data, std::size_t bytes) noexcept {
  try {
    if (driver_orders_all()) return gpu_.free(data, legacy_stream);
  } catch (const Error&) {
    // If the driver recovers, a later call frees it.
  }
  const std::lock_guard lock(mutex_);
  freed_.push_back({data, std::max(bytes, least_block), ++tickets_});
  freed_bytes_ += freed_.back().bytes;
}

void StreamOrder::free_up_to(std::uint64_t ticket, Stream stream) {
  if (freed_bytes_ == 0) return;
  std::vector<void*> ready;
  {
    const std::lock_guard lock(mutex_);
    for (; !freed_.empty() && freed_.front().ticket <= ticket; freed_.pop_front()) {
      ready.push_back(freed_.front().data);
      freed_bytes_ -= freed_.front().bytes;
    }
  }
  for (void* data : ready) gpu_.free(data, stream);
}

void StreamOrder::trim() {
  on_legacy(Legacy::ordered, [&](Stream stream) { gpu_.synchronize(stream); });
  gpu_.trim();
}

void StreamOrder::forget(Stream stream) noexcept {
  try {
    if (!must_step_aside(Legacy::ordered)) return gpu_.order(legacy_stream, stream);
  } catch (const Error&) {
    // A drain makes up for it.
  }
  owe_drain();
}

std::vector<Stream> StreamOrder::streams_of_this_thread() {
  std::vector<Stream> streams;
  if (wrapped_count_ == 0) return streams;
  const std::lock_guard lock(mutex_);
  for (const WrappedStream* stream : wrapped_) {
    if (stream->is_mine()) streams.push_back(stream->stream_);
  }
  return streams;
}

// Asking for a stream's flags would end its capture. To take it for non-blocking is always safe.
WrappedStream::WrappedStream(StreamOrder& order, Stream stream)
    : order_(order),
      stream_(stream),
      drained_capture_(order.gpu_.capture_of(stream)),
      blocking_(drained_capture_ == no_capture && order.gpu_.is_blocking(stream)) {
  const std::lock_guard lock(order_.mutex_);
  order_.wrapped_.push_back(this);
  ++order_.wrapped_count_;
}

WrappedStream::~WrappedStream() {
  try {
    const bool aside = order_.must_step_aside(Legacy::ordered);
    const std::lock_guard lock(order_.mutex_);
    if (aside) order_.owe_drain();
    else hold_back_legacy();
  } catch (const Error&) {
    order_.owe_drain();
  }
  const std::lock_guard lock(order_.mutex_);
  std::erase(order_.wrapped_, this);
  --order_.wrapped_count_;
}

void WrappedStream::claim() {
  if (is_mine()) return;
  const std::lock_guard lock(order_.mutex_);
  user_ = std::this_thread::get_id();
}

void WrappedStream::catch_up() {
  const std::uint64_t now = order_.legacy_uses_;
  if (now == seen_ || blocking_) return;
  Gpu& gpu = order_.gpu_;
  if (order_.must_step_aside(Legacy::fresh)) order_.drain();
  else if (gpu.capture_of(stream_) == no_capture) gpu.order(stream_, legacy_stream);
  else gpu.synchronize(legacy_stream);  // A graph cannot wait for work outside it.
  seen_ = now;
}

void WrappedStream::hold_back_legacy() {
  if (blocking_) return;
  if (!is_mine()) return order_.owe_drain();
  const std::uint64_t capture = order_.gpu_.capture_of(stream_);
  if (capture == no_capture) order_.gpu_.order(legacy_stream, stream_);
  else if (std::exchange(drained_capture_, capture) != capture) order_.owe_drain();
}

}  // namespace kiln::detail
