#pragma once

#include <cuda_runtime.h>

#include <kiln/memory.hpp>
#include <memory>

#include "bench/peers/peers.hpp"
#include "bench/peers/shared_library.hpp"

namespace kiln::bench::peers {

inline void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or CUB would meet it again in its next call.
  throw std::runtime_error(std::string("a peer failed: ") + cudaGetErrorString(status));
}

#ifdef KILN_CUDA_LIBRARY_DIR
inline SharedLibrary toolkit_library(const char* stem, int major) {
  const std::string name = stem + std::to_string(major);
  return SharedLibrary({name, KILN_CUDA_LIBRARY_DIR "/" + name});
}
#endif

using Memory = std::shared_ptr<detail::Buffer>;

inline Memory allocate(Queue& queue, std::size_t bytes) {
  return std::make_shared<detail::Buffer>(bytes + 16, 1, queue.device());
}

template <class T>
Memory upload(Queue& queue, const std::vector<T>& host) {
  const Memory memory = allocate(queue, host.size() * sizeof(T));
  check_cuda(
      cudaMemcpy(memory->data(), host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

}  // namespace kiln::bench::peers
