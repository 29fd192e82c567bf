// What other families use of the top-k. It is a `Sorting` of keys with their indices, of which only
// the first `wanted` are written.
#pragma once

#include "families/sort/host/plan.hpp"

namespace kiln::detail {

/// `length` does not count here.
void top_k_in(Workspace work, const Sorting& sorting);

/// The same on the CPU, at once and on so many threads.
void cpu_top_k(Carving scratch, const Sorting& sorting, int threads);
/// Scratch that suffices for this and any shorter input.
std::size_t cpu_top_k_bound(const Sorting& sorting, int threads);

}  // namespace kiln::detail
