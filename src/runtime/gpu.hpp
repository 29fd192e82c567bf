// All that kiln asks of a GPU. Only its implementation sees CUDA's headers.
#pragma once

#include <cstddef>
#include <kiln/queue.hpp>
#include <string>

namespace kiln::detail {

/// CUDA's legacy default stream. Allocation, freeing and the short forms are ordered on it.
constexpr Stream legacy_stream = nullptr;

struct GpuFunction {
  void* handle = nullptr;
  bool overlaps = false;  ///< It was built with `await_earlier_work` in force.
  int blocks_per_sm = 1;
};

struct Geometry {
  std::size_t blocks = 1;
  int threads = 1;
  std::size_t shared_bytes = 0;
};

struct GpuProperties {
  std::string name;
  int sm_count = 0;
  int arch = 0;
  std::size_t l2_bytes = 0;
};

/// A GPU is never destroyed: objects that outlive `main` may still free memory through it.
class Gpu {
 public:
  virtual ~Gpu() = default;
  virtual const GpuProperties& properties() const = 0;

  virtual void* allocate(std::size_t bytes) = 0;
  virtual void free(void* data) noexcept = 0;
  virtual void trim() = 0;
  /// Host memory that kernels can write.
  virtual void* allocate_mapped(std::size_t bytes) = 0;
  virtual void free_mapped(void* data) noexcept = 0;

  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
  virtual void copy(Stream stream, void* to, const void* from, std::size_t bytes) = 0;
  virtual void set_bytes(Stream stream, void* to, unsigned char value, std::size_t bytes) = 0;

  /// A blocking stream is ordered with the legacy stream by the driver.
  virtual Stream create_stream(bool blocking) = 0;
  virtual void destroy_stream(Stream stream) noexcept = 0;
  virtual bool is_blocking(Stream stream) = 0;
  virtual bool is_capturing(Stream stream) = 0;
  virtual bool is_idle(Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;
  /// Later work on `waiter` starts after what `earlier` now holds.
  virtual void order(Stream waiter, Stream earlier) = 0;

  virtual void begin_capture(Stream stream) = 0;
  virtual void* end_capture(Stream stream) = 0;
  virtual void launch_graph(void* graph, Stream stream) = 0;
  virtual void destroy_graph(void* graph) noexcept = 0;

  virtual GpuFunction load(const unsigned char* image, const std::string& name, int threads) = 0;
  virtual void launch(const GpuFunction& function, Geometry geometry, Stream stream,
                      void** parameters) = 0;
};

/// Throws if that GPU cannot be used.
Gpu& gpu_at(int ordinal);

/// 0, with the cause in `why_none`, if there is no driver or no GPU.
int count_gpus(std::string& why_none);

/// A GPU's compute capability, such as 90.
KILN_API int arch_of(Device device);

}  // namespace kiln::detail
