// The module kiln._native. kiln/_native.pyi lists what it has.
#include <nanobind/stl/string.h>

#include "python/native/containers.hpp"
#include "python/native/queues.hpp"
#include "python/native/row.hpp"
#include "runtime/per_device.hpp"
#include "runtime/stream_order.hpp"

namespace kiln::python {
namespace {

void release_all_memory() {
  forget_queues();
  const WithoutGil released;
  release_memory(Device::cpu());
  for (const Device gpu : detail::PerDevice<detail::StreamOrder>::devices()) release_memory(gpu);
}

}  // namespace
}  // namespace kiln::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace kiln;
  using namespace kiln::python;
  nb::set_leak_warnings(false);  // The libraries of arrays, once met, are kept for good.
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  module.def("version", version);
  module.def("default_device", [] { return number_of(default_device()); });
  module.def("gpu_count", gpu_count);
  module.def("set_cpu_threads", set_cpu_threads);
  module.def(
      "release_memory", release_all_memory,
      "Gives back the scratch of this thread, and the GPU memory that kiln keeps for reuse.");
  bind_rows(module);
  bind_operations(module);
  bind_functions(module);
  bind_programs(module);
  bind_replays(module);
}
