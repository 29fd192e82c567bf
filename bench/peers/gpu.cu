// Gathers the peers of each build of CUB, and times with CUDA's events.
#include <algorithm>

#include "bench/peers/cuda_support.cuh"
#include "bench/peers/order.hpp"

namespace kiln::bench::peers {

namespace {

Peers both(Peers first, const Peers& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Without values it counts.
template <class Key, class T, class Bin>
__global__ void add_atomically(const Key* indices, const T* values, Bin* bins, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(bins + indices[i], values ? Bin(values[i]) : Bin(1));
}

Peers plain_atomics(Queue& queue, const JobProblem& problem) {
  return with_types(problem, [&queue](auto p) {
    const auto into = [=, &queue](auto* bins) {
      return Peers{{"plain atomics", [=, &queue] {
                      check_cuda(cudaMemsetAsync(bins, 0, p.size * sizeof *bins, queue.stream()));
                      add_atomically<<<unsigned((p.n + 255) / 256), 256, 0, queue.stream()>>>(
                          p.key(), p.value(), bins, int(p.n));
                    }}};
    };
    return p.job == Job::histogram ? into(static_cast<unsigned long long*>(p.output))
                                   : into(p.out());
  });
}

}  // namespace

#if KILN_PEER_CCCL
#define KILN_EACH_CUB(call) both(toolkit_cub::call, newer_cub::call)
#else
#define KILN_EACH_CUB(call) toolkit_cub::call
#endif

Peers gpu_dense(Queue& queue, const DenseProblem& p) { return KILN_EACH_CUB(dense(queue, p)); }
Peers gpu_job(Queue& queue, const JobProblem& p) {
#if KILN_PEER_CUCO
  if (p.job == Job::group_by) return cuco_group_by(queue, p);
#endif
  if (p.job == Job::softmax) return cudnn_softmax(queue, p);
  if (p.n >> 31 != 0) return {};
  if (p.job == Job::histogram || p.job == Job::scatter_add)
    return both(KILN_EACH_CUB(job(queue, p)), plain_atomics(queue, p));
  return p.job == Job::top_k ? KILN_EACH_CUB(top_k(queue, p)) : KILN_EACH_CUB(job(queue, p));
}
Peers gpu_sort(Queue& queue, const SortProblem& p) { return KILN_EACH_CUB(sort(queue, p)); }
Peers gpu_to_host(Queue& queue, const DenseProblem& p, float* answer) {
  return KILN_EACH_CUB(to_host(queue, p, answer));
}

Peers on_gpu([[maybe_unused]] Queue& queue, [[maybe_unused]] const JoinProblem& p) {
#if KILN_PEER_CUCO
  return cuco_join(queue, p);
#else
  return {};
#endif
}

int gpu_arch() { return std::max({__CUDA_ARCH_LIST__}) / 10; }

std::optional<double> elapsed_us(Queue& queue, const std::function<void()>& work) {
  static const auto events = [] {
    std::pair<cudaEvent_t, cudaEvent_t> pair;
    check_cuda(cudaEventCreate(&pair.first));
    check_cuda(cudaEventCreate(&pair.second));
    return pair;
  }();
  check_cuda(cudaEventRecord(events.first, queue.stream()));
  work();
  check_cuda(cudaEventRecord(events.second, queue.stream()));
  check_cuda(cudaEventSynchronize(events.second));
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, events.first, events.second));
  return 1e3 * milliseconds;
}

}  // namespace kiln::bench::peers
