// Orders the calls that name no queue, and the reuse of memory, with every queue of one GPU.
//
// Both happen on the legacy stream, which the driver orders with every blocking stream. Two kinds
// of stream need more:
//
// - A wrapped stream is the caller's, who may begin a capture on it at any moment. So only the
//   thread that last used its queue touches it, and joins it to the legacy stream with events. Any
//   other thread, and that one during a capture, drains the device instead.
// - Any use of the legacy stream ends the capture of a blocking stream. While there is one, or
//   another thread might begin one on a wrapped stream, the work steps aside: it runs on a stream
//   of kiln's own, between two waits of the host.
//
// A free never waits. Unless the driver alone can order it, it is put off until some call has.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/fork.hpp"
#include "runtime/gpu.hpp"

namespace kiln::detail {

/// Why work goes to the legacy stream.
enum class Legacy : std::uint8_t {
  ordered,  ///< It names no queue, and comes after the work of all.
  fresh,    ///< It touches only memory that no queue has seen.
  wrapped,  ///< The caller asked for that stream.
};

class WrappedStream;

class StreamOrder {
 public:
  explicit StreamOrder(Device device) : gpu_(gpu_at(device.ordinal)) {}

  /// Calls `enqueue(stream)` with the legacy stream or its substitute.
  template <class Enqueue>
  void on_legacy(Legacy why, Enqueue enqueue) {
    const Stream stream = enter(why);
    enqueue(stream);
    leave(stream);
  }

  void* allocate(std::size_t bytes);
  void free(void* data, std::size_t bytes) noexcept;
  /// Gives all freed memory back to the system.
  void trim();

  /// Keeps the work of a stream that kiln is about to forget ahead of later calls.
  void forget(Stream stream) noexcept;

  /// The wrapped streams that this thread may touch.
  std::vector<Stream> streams_of_this_thread();

 private:
  friend class WrappedStream;
  struct Freed {
    void* data;
    std::size_t bytes;
    std::uint64_t ticket;
  };

  Stream enter(Legacy why);
  void leave(Stream stream);
  Stream side_stream();
  bool must_step_aside(Legacy why);
  void hold_back_legacy();
  void* allocate_once(std::size_t bytes);
  void free_up_to(std::uint64_t ticket, Stream stream);
  void owe_drain() { owed_ = ++tickets_; }
  bool owes_drain() const { return owed_ != paid_; }
  bool driver_orders_all() {
    return wrapped_count_ == 0 && !owes_drain() && gpu_.legacy_is_usable();
  }
  void drain();

  Gpu& gpu_;
  std::atomic<std::uint64_t> legacy_uses_ = 0;
  std::atomic<std::uint64_t> tickets_ = 0;  ///< They put frees and debts in order.
  std::atomic<std::uint64_t> owed_ = 0;     ///< The latest work that only a drain can wait for.
  std::atomic<std::uint64_t> paid_ = 0;
  std::atomic<std::size_t> wrapped_count_ = 0;
  std::atomic<std::size_t> freed_bytes_ = 0;
  Mutex mutex_;  ///< For all that follows, and for touching a wrapped stream from outside.
  std::vector<WrappedStream*> wrapped_;
  std::deque<Freed> freed_;
  Stream side_ = nullptr;
};

/// A caller's stream, other than the legacy one, for as long as a queue wraps it.
class WrappedStream {
 public:
  WrappedStream(StreamOrder& order, Stream stream);
  WrappedStream(const WrappedStream&) = delete;
  WrappedStream& operator=(const WrappedStream&) = delete;
  ~WrappedStream();

  /// From now on only this thread touches the stream.
  void claim();
  /// Makes the stream wait for what kiln has put on the legacy stream since the last call.
  void catch_up();

 private:
  friend class StreamOrder;
  bool is_mine() const {
    return user_.load(std::memory_order_relaxed) == std::this_thread::get_id();
  }
  void hold_back_legacy();

  StreamOrder& order_;
  Stream stream_;
  std::uint64_t drained_capture_;  ///< Work queued before this capture has been seen to.
  bool blocking_;
  std::atomic<std::thread::id> user_ = std::this_thread::get_id();
  std::uint64_t seen_ = ~std::uint64_t{0};
};

}  // namespace kiln::detail
