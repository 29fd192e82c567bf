// Gathers the peers of each build of CUB, and times with CUDA's events.
#include <algorithm>

#include "bench/peers/cuda_support.cuh"

namespace kiln::bench::peers {

#if KILN_PEER_CCCL
#define KILN_EACH_CUB(call) both(toolkit_cub::call, newer_cub::call)
static Peers both(Peers first, const Peers& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}
#else
#define KILN_EACH_CUB(call) toolkit_cub::call
#endif

Peers gpu_dense(Queue& queue, const DenseProblem& p) { return KILN_EACH_CUB(dense(queue, p)); }
Peers gpu_job(Queue& queue, const JobProblem& p) { return KILN_EACH_CUB(job(queue, p)); }
Peers gpu_sort(Queue& queue, const SortProblem& p) { return KILN_EACH_CUB(sort(queue, p)); }
Peers gpu_to_host(Queue& queue, const DenseProblem& p, float* answer) {
  return KILN_EACH_CUB(to_host(queue, p, answer));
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
