#include "python/native/operation.hpp"

void kiln::python::bind_mpi(nb::module_& /*module*/) {}
