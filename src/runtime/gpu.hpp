// All that kiln asks of a GPU. Only its implementation sees CUDA's headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <kiln/queue.hpp>
#include <memory>
#include <optional>
#include <string>

namespace kiln::detail {

/// CUDA's legacy default stream. Allocation, freeing and the short forms are ordered on it.
constexpr Stream legacy_stream = nullptr;
/// It has a second name, `cudaStreamLegacy`.
inline bool is_legacy(Stream stream) { return reinterpret_cast<std::uintptr_t>(stream) <= 1; }

constexpr std::uint64_t no_capture = ~std::uint64_t{0};

struct GpuFunction {
  void* handle = nullptr;
  bool overlaps = false;  ///< It was built with `await_earlier_work` in force.
  int blocks_per_sm = 1;
};

struct Geometry {
  std::size_t blocks = 1;
  int threads = 1;
  std::size_t shared_bytes = 0;
  std::size_t most_shared_bytes = 0;  ///< Of any launch of the function, if those differ.
  bool is_cooperative = false;        ///< Its blocks all run at once, or the launch throws.
};

struct GpuProperties {
  std::string name;
  int sm_count = 0;
  int arch = 0;
  std::size_t l2_bytes = 0;
  std::size_t shared_bytes = 0;  ///< The most for one block.
};

/// No call ends a capture that some thread has begun, unless it names that stream, or names the
/// legacy stream when that is not usable.
class Gpu {
 public:
  virtual ~Gpu() = default;
  virtual const GpuProperties& properties() const = 0;
  /// Throws after `fork` or `cudaDeviceReset`, as every other call does.
  virtual void require_context() const = 0;

  virtual void* allocate(std::size_t bytes, Stream stream) = 0;
  virtual void free(void* data, Stream stream) noexcept = 0;
  virtual void trim() = 0;
  /// Host memory that kernels can write.
  virtual void* allocate_mapped(std::size_t bytes) = 0;
  virtual void free_mapped(void* data) noexcept = 0;
  /// Device memory that other processes can be given a handle to, as that of a pool cannot.
  virtual void* allocate_unpooled(std::size_t bytes) = 0;
  virtual void free_unpooled(void* data) noexcept = 0;

  /// On the legacy stream these two return when the host memory is free for use.
  virtual void upload(Stream stream, void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(Stream stream, void* to, const void* from, std::size_t bytes) = 0;
  virtual void copy(Stream stream, void* to, const void* from, std::size_t bytes) = 0;
  virtual void set_bytes(Stream stream, void* to, unsigned char value, std::size_t bytes) = 0;

  /// A blocking stream is ordered with the legacy stream by the driver.
  virtual Stream create_stream(bool blocking) = 0;
  virtual void destroy_stream(Stream stream) noexcept = 0;
  virtual bool is_blocking(Stream stream) = 0;
  /// The number of the capture that `stream` is in, or `no_capture`.
  virtual std::uint64_t capture_of(Stream stream) = 0;
  /// False while a blocking stream is being captured.
  virtual bool legacy_is_usable() = 0;
  virtual bool is_idle(Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;
  /// Waits for all work on the device, even that of streams which are now being captured.
  virtual void drain() = 0;
  /// Later work on `waiter` starts after what `earlier` now holds.
  virtual void order(Stream waiter, Stream earlier) = 0;

  virtual void begin_capture(Stream stream) = 0;
  virtual void* end_capture(Stream stream) = 0;
  virtual void* instantiate(void* graph) = 0;
  virtual void launch_graph(void* runnable, Stream stream) = 0;
  virtual void destroy_graph(void* graph, void* runnable) noexcept = 0;
  /// Appends a copy of a graph that has no loop.
  virtual void add_graph(Stream capturing, void* graph) = 0;
  /// Whether the next two work.
  virtual bool can_loop() const = 0;
  virtual std::uint64_t create_condition(Stream capturing) = 0;
  /// Appends a loop, and has `body` capture its round.
  virtual void begin_loop(Stream capturing, std::uint64_t condition, Stream body) = 0;
  /// The driver calls `ended(token)` once the graph that `stream` is capturing, and all made from
  /// it, are destroyed and done. That function must not call the driver.
  virtual void call_when_graph_ends(Stream stream, void (*ended)(void*), void* token) = 0;

  /// `blocks_per_sm` is for blocks of the first launch's size.
  virtual GpuFunction load(const unsigned char* image, const std::string& name, Geometry first) = 0;
  virtual void launch(const GpuFunction& function, Geometry geometry, Stream stream,
                      void** parameters) = 0;
};

struct StreamCloser {
  Gpu* gpu;
  void operator()(Stream stream) const { gpu->destroy_stream(stream); }
};
using OwnedStream = std::unique_ptr<CUstream_st, StreamCloser>;

/// Throws if that GPU cannot be used.
Gpu& gpu_at(int ordinal);

/// 0, with the cause in `why_none`, if there is no driver or no GPU.
int count_gpus(std::string& why_none);

/// The latest CUDA that the driver runs, such as 13; nothing without a GPU.
std::optional<int> driver_major();

/// A GPU's compute capability, such as 90.
KILN_API int arch_of(Device device);

}  // namespace kiln::detail
