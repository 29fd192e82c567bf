// The inside of a queue: its stream, its scratch, and the graph that it may be recording.
#pragma once

#include <array>
#include <functional>
#include <kiln/argument.hpp>
#include <kiln/results.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/gpu.hpp"
#include "runtime/stream_order.hpp"

namespace kiln::detail {

/// Host memory through which kernels answer without a copy.
struct Mailbox {
  std::uint64_t results[Results::capacity];
  std::uint32_t done;
  std::uint32_t fault;
};

/// `work` holds anything. The other two start as zeros, and their kernels leave them fit for reuse.
enum class Area : std::uint8_t { work, counters, status };

struct GraphState {
  QueueState* queue = nullptr;
  void* gpu_graph = nullptr;
  std::vector<std::function<void()>> cpu_work;
  std::vector<std::shared_ptr<Buffer>> scratch;
  std::vector<std::weak_ptr<const void>> storage;
};

/// Shared by a Queue and its graphs.
class QueueState {
 public:
  enum class Kind : std::uint8_t { own, legacy, foreign };
  QueueState(Device device, Kind kind, Stream stream = nullptr);
  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;
  void retain() { ++owners_; }
  void release() noexcept;

  Device device() const { return device_; }
  Gpu* gpu() const { return gpu_; }
  Stream stream() const { return recording_ ? recorder_.get() : stream_; }
  bool is_capturing() const {
    return recording_ != nullptr || (kind_ == Kind::foreign && gpu_->is_capturing(stream_));
  }

  /// At least `bytes`, until the next call for the same area.
  const Buffer& scratch(Area area, std::size_t bytes);
  std::size_t scratch_bytes() const;
  void drop_scratch() { areas_ = {}; }
  Mailbox& mailbox();

  /// Calls `enqueue(stream)`, in order with the legacy stream.
  template <class Enqueue>
  void on_gpu(Enqueue enqueue) {
    std::optional<LegacyWork> legacy;
    if (kind_ == Kind::legacy) legacy.emplace(*gpu_);
    if (foreign_ && !recording_) foreign_->catch_up();
    enqueue(stream());
  }

  /// Runs `work` now, or records it. It must own all that it needs.
  template <class Work>
  void on_cpu(const Work& work) {
    if (recording_) recording_->cpu_work.emplace_back(work);
    else work();
  }

  /// A graph being recorded will refuse to run once `storage` is gone.
  template <class T>
  void depend_on(const std::shared_ptr<T>& storage) {
    if (recording_) recording_->storage.emplace_back(storage);
  }

  void wait();
  /// Like `wait`, for a kernel that raises the mailbox's `done`: sooner than the driver would say
  /// so.
  void wait_for_signal();
  void throw_if_faulted();

  void begin_capture();
  std::unique_ptr<GraphState> end_capture();
  void replay(const GraphState& graph);

 private:
  struct StreamCloser {
    Gpu* gpu;
    void operator()(Stream stream) const { gpu->destroy_stream(stream); }
  };
  using OwnedStream = std::unique_ptr<CUstream_st, StreamCloser>;
  ~QueueState();

  Device device_;
  Kind kind_;
  Gpu* gpu_ = nullptr;
  Stream stream_;
  OwnedStream owned_;
  OwnedStream recorder_;
  std::array<std::shared_ptr<Buffer>, 3> areas_;
  std::vector<std::shared_ptr<Buffer>> outgrown_;
  std::optional<ForeignStream> foreign_;
  Mailbox* mailbox_ = nullptr;
  std::unique_ptr<GraphState> recording_;
  int owners_ = 1;
};

/// This thread's queue on the legacy stream.
QueueState& default_queue(Device device);

struct Access {
  static QueueState& state(const Queue& queue);
  static const RawArgument& raw(const Argument& argument) { return argument.raw_; }
  static Argument argument(const RawArgument& raw) { return {raw.kind, raw.range, raw.bits}; }
};

/// The given queue, which must be on `device`, or else the default one.
QueueState& queue_on(Queue* queue, Device device, const char* caller);

}  // namespace kiln::detail
