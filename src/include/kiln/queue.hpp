#pragma once

#include <cstdint>
#include <kiln/scalar_view.hpp>

struct CUstream_st;

namespace kiln {
namespace detail {
class QueueState;
struct GraphState;
struct Access;
}  // namespace detail

/// CUDA's `cudaStream_t`, without its headers.
using Stream = CUstream_st*;

/// Work recorded by `Queue::capture`. It does not keep vectors, matrices or tables alive.
class KILN_API Graph {
 public:
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  /// Runs the work again, on the queue that recorded it, without waiting. Throws if memory of
  /// kiln's that it uses has been freed. While that queue captures, the work joins the capture.
  void replay() const;

  /// Replays as long as `flag` holds, and at most `most` times. The device tests the flag before
  /// each round. Only where the driver is older than CUDA 12.4 does the host wait and test it.
  void replay_while(ScalarView<const bool> flag, std::int64_t most) const;

 private:
  friend class Queue;
  explicit Graph(detail::GraphState* state) : state_(state) {}
  detail::GraphState* state_;
};

/// A device, a stream of work in order, and the scratch memory of that work. One thread at a time
/// may use a queue. Calls that name no queue are ordered with the work of every queue on the
/// device.
class KILN_API Queue {
 public:
  explicit Queue(Device device = default_device());

  /// Works on the caller's stream, which must outlive the queue.
  static Queue wrap(Stream stream, Device device = Device::cuda());

  Queue(Queue&& other) noexcept;
  Queue& operator=(Queue&& other) noexcept;
  ~Queue();

  Device device() const;

  /// Where to launch other kernels in order with this queue's; null on the CPU. During `capture`
  /// it is the stream being recorded.
  Stream stream() const;

  /// Blocks until the work is done. Throws if it, or work that it comes after, met a fault.
  void wait();

  /// Later work on this queue starts after all that `other` now holds. The host does not wait.
  void wait_for(const Queue& other);

  /// Records what `work()` puts on this queue, without running it.
  template <class Work>
  [[nodiscard]] Graph capture(Work&& work) {
    begin_capture();
    try {
      work();
    } catch (...) {
      abandon_capture();
      throw;
    }
    return end_capture();
  }

  /// The rows and chains that `work()` puts on this queue take only the first `count` elements of
  /// their vectors. Each reads the count when it runs, so the host does not wait.
  template <class Work>
  void with_length(ScalarView<const std::int64_t> count, Work&& work) {
    const std::int64_t* outer = begin_length(count);
    try {
      work();
    } catch (...) {
      end_length(outer);
      throw;
    }
    end_length(outer);
  }

  std::size_t scratch_bytes() const;

 private:
  friend struct detail::Access;
  explicit Queue(detail::QueueState* state) : state_(state) {}
  void begin_capture();
  Graph end_capture();
  void abandon_capture() noexcept;
  const std::int64_t* begin_length(ScalarView<const std::int64_t> count);
  void end_length(const std::int64_t* outer);

  detail::QueueState* state_;
};

}  // namespace kiln
