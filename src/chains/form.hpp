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

/// The argument for a parameter whose role is `length`.
inline RawArgument length_argument(std::size_t length) {
  return {ArgumentKind::value, {nullptr, 0, Type::u64, {}}, length};
}

}  // namespace kiln::detail
