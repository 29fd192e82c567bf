#include "runtime/functions.hpp"

#include <atomic>
#include <cstring>

#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

/// A list that only grows, at its head, so that a lookup takes no lock.
struct Loaded {
  const Gpu* gpu;
  const char* suffix;
  GpuFunction function;
  void* next;
};

}  // namespace

const GpuFunction& gpu_function(Gpu& gpu, const Kernel& kernel, const Pass& pass) {
  const char* suffix = pass.suffix;
  const std::atomic_ref<void*> head(kernel.code.loaded);
  void* first = head.load(std::memory_order_acquire);
  for (auto* entry = static_cast<Loaded*>(first); entry != nullptr;
       entry = static_cast<Loaded*>(entry->next)) {
    if (entry->gpu == &gpu && std::strcmp(entry->suffix, suffix) == 0) return entry->function;
  }
  if (!kernel.runs_on_cuda())
    fail(kernel.name, " has no GPU code; build its table with nvcc, or use Device::cpu()");
  auto* entry = new Loaded{
      &gpu, suffix,
      gpu.load(kernel.code.image, text_of("kiln_", kernel.name, suffix), pass.geometry), first};
  while (!head.compare_exchange_weak(entry->next, entry)) {
  }
  return entry->function;
}

}  // namespace kiln::detail
