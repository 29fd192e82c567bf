#pragma once

#include <cub/version.cuh>

#include "bench/peers/cuda_support.cuh"

namespace kiln::bench::peers::KILN_CUB {

/// Thrust has the same version.
inline std::string versioned(const char* library) {
  return library + (" " + dotted(CUB_MAJOR_VERSION, CUB_MINOR_VERSION, CUB_SUBMINOR_VERSION));
}

/// `call(scratch, bytes, stream)` follows CUB's convention. The scratch is allocated once, outside
/// the timing.
template <class Call>
Peer cub_peer(Queue& queue, Call call) {
  std::size_t bytes = 0;
  check_cuda(call(nullptr, bytes, queue.stream()));
  return {versioned("CUB"), [&queue, call, bytes, scratch = allocate(queue, bytes)]() mutable {
            check_cuda(call(scratch->data(), bytes, queue.stream()));
          }};
}

}  // namespace kiln::bench::peers::KILN_CUB
