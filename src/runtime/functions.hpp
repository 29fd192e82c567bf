// Loads GPU functions on first use, and launches them.
#pragma once

#include <kiln/kernel.hpp>

#include "runtime/queue_state.hpp"

namespace kiln::detail {

/// The function kiln_NAME + `suffix` of the kernel's image. `suffix` must be a literal.
const GpuFunction& gpu_function(Gpu& gpu, const Kernel& kernel, const char* suffix, int threads);

template <class... Parameters>
void launch(QueueState& queue, const GpuFunction& function, Geometry geometry,
            const Parameters&... parameters) {
  void* pointers[] = {const_cast<void*>(static_cast<const void*>(&parameters))...};
  queue.on_gpu([&](Stream stream) { queue.gpu()->launch(function, geometry, stream, pointers); });
}

constexpr std::size_t blocks_for(std::size_t count, std::size_t per_block) {
  return (count + per_block - 1) / per_block;
}

/// A kernel of kiln's own table that the library itself relies on.
const Kernel& own_kernel(std::string_view name);

/// Defined by generated code; kiln's own table comes first.
std::vector<const Registry*> built_in_registries();

}  // namespace kiln::detail
