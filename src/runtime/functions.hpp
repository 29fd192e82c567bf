// Loads GPU functions on first use, and launches them.
#pragma once

#include <algorithm>

#include "runtime/family.hpp"
#include "runtime/queue_state.hpp"

namespace kiln::detail {

/// The function of the kernel's image that the pass names. Its `suffix` must be a literal.
const GpuFunction& gpu_function(Gpu& gpu, const Kernel& kernel, const Pass& pass);

template <class... Parameters>
void launch(QueueState& queue, const Kernel& kernel, const Pass& pass,
            const Parameters&... parameters) {
  Gpu& gpu = *queue.gpu();
  const GpuFunction& function = gpu_function(gpu, kernel, pass);
  Geometry geometry = pass.geometry;
  if (pass.blocks_per_sm > 0) {
    const std::size_t per_sm = std::min(pass.blocks_per_sm, function.blocks_per_sm);
    geometry.blocks = std::min(geometry.blocks, per_sm * gpu.properties().sm_count);
  }
  geometry.blocks = std::max<std::size_t>(geometry.blocks, 1);
  void* pointers[] = {const_cast<void*>(static_cast<const void*>(&parameters))...};
  queue.on_gpu([&](Stream stream) { gpu.launch(function, geometry, stream, pointers); });
}

/// A kernel of kiln's own table that the library itself relies on.
KILN_API const Kernel& own_kernel(std::string_view name);

/// The size of `registries()`, without a copy of them.
std::size_t registry_count();

/// Defined by generated code; kiln's own table comes first.
std::vector<const Registry*> built_in_registries();
extern const int interface_version;

}  // namespace kiln::detail
