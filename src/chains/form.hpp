// Finds the row of a table that computes a chain.
#pragma once

#include "chains/tree.hpp"
#include "runtime/operands.hpp"

namespace kiln::detail {

struct Match {
  const Registry* table = nullptr;
  const Kernel* kernel = nullptr;
};

/// If a row matches and runs on `backend`, `arguments` gets the chain's operands in that row's
/// order.
Match find_row(Roots roots, const Sink& sink, std::size_t length, Backend backend,
               Arguments& arguments);

}  // namespace kiln::detail
