// The module kiln._native. kiln/_native.pyi lists what it has.
#include <nanobind/stl/string.h>

#include "python/native/containers.hpp"
#include "python/native/row.hpp"

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace kiln;
  using namespace kiln::python;
  nb::set_leak_warnings(false);  // The libraries of arrays, once met, are kept for good.
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  module.def("version", version);
  module.def("default_device", [] { return number_of(default_device()); });
  module.def("gpu_count", gpu_count);
  module.def("set_cpu_threads", set_cpu_threads);
  bind_rows(module);
  bind_operations(module);
  bind_functions(module);
}
