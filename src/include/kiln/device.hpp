#pragma once

#include <kiln/types.hpp>
#include <string>

namespace kiln {

enum class Backend : std::uint8_t { cpu, cuda };

/// Where memory lives and work runs.
struct Device {
  Backend backend = Backend::cpu;
  int ordinal = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int ordinal = 0) { return {Backend::cuda, ordinal}; }
  friend constexpr bool operator==(Device, Device) = default;
};

/// The first GPU if there is one, else the CPU, unless KILN_BACKEND says `cpu` or `cuda`.
KILN_API Device default_device();

/// 0 without a driver or a GPU. A driver that is present but broken throws.
KILN_API int gpu_count();

/// Such as "cuda:0 (NVIDIA H100)" or "cpu (avx2)".
KILN_API std::string device_name(Device device);

/// Gives the memory that kiln has freed, and this thread's scratch, back to the system.
KILN_API void release_memory(Device device = default_device());

/// How many threads CPU kernels ask for. It starts as OpenMP's default; 0 restores that.
KILN_API int cpu_threads();
KILN_API void set_cpu_threads(int threads);

KILN_API const char* version();

}  // namespace kiln
