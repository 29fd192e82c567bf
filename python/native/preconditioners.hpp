#pragma once

#include "python/native/operation.hpp"
#include "solvers/any_solver.hpp"

namespace kiln::python {

/// One of kiln's preconditioners. The package's Python lets one thread at a time use it.
struct BuiltOperator {
  detail::AnyOperator any;
};

}  // namespace kiln::python
