// CUB, Thrust and plain atomics, for histograms, the operations by key, searches and the top k.
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/version.cuh>
#include <cuda/std/functional>
#if CUB_VERSION >= 300200
#include <cub/device/device_topk.cuh>
#endif

#include "bench/peers/cub_support.cuh"

namespace kiln::bench::peers::KILN_CUB {
namespace {

/// Without values it counts.
template <class T>
__global__ void add_atomically(const std::int32_t* indices, const float* values, T* bins, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(bins + indices[i], values ? T(values[i]) : T(1));
}

template <class T>
Peer plain_atomics(Queue& queue, const JobProblem& p) {
  return {"plain atomics", [=, &queue] {
            check_cuda(cudaMemsetAsync(p.output, 0, p.size * sizeof(T), queue.stream()));
            add_atomically<<<unsigned((p.n + 255) / 256), 256, 0, queue.stream()>>>(
                p.keys, static_cast<const float*>(p.values), static_cast<T*>(p.output), int(p.n));
          }};
}

/// CUB counts in 32 bits, which is its best; they are widened after the timing.
Peer cub_histogram(Queue& queue, const JobProblem& p) {
  const Memory narrow = allocate(queue, p.size * sizeof(unsigned));
  Peer peer = cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, p.keys,
                                               static_cast<unsigned*>(narrow->data()),
                                               int(p.size) + 1, 0, int(p.size), int(p.n), stream);
  });
  peer.finish = [=, &queue] {
    check_cuda(cudaMemsetAsync(p.output, 0, p.size * 8, queue.stream()));
    check_cuda(cudaMemcpy2DAsync(p.output, 8, narrow->data(), 4, 4, p.size,
                                 cudaMemcpyDeviceToDevice, queue.stream()));
  };
  return peer;
}

Peers top_k([[maybe_unused]] Queue& queue, [[maybe_unused]] const JobProblem& p) {
#if CUB_VERSION >= 300200
  Peer peer = cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
    namespace execution = cuda::execution;
    const auto loosest = execution::require(execution::determinism::not_guaranteed,
                                            execution::output_ordering::unsorted);
    return cub::DeviceTopK::MaxPairs(
        scratch, bytes, static_cast<const float*>(p.values), static_cast<float*>(p.output),
        thrust::counting_iterator<int>(0), static_cast<std::int64_t*>(p.other_output), int(p.n),
        int(p.size), cuda::std::execution::env{cuda::stream_ref{stream}, loosest});
  });
  peer.name += ", unsorted";
  return {peer};
#else
  return {};
#endif
}

}  // namespace

Peers job(Queue& queue, const JobProblem& p) {
  if (p.n >> 31 != 0) return {};
  const int n = int(p.n);
  const auto* values = static_cast<const float*>(p.values);
  auto* sums = static_cast<float*>(p.output);
  auto* distinct = static_cast<std::int32_t*>(p.other_output);
  switch (p.job) {
    case Job::histogram:
      return {cub_histogram(queue, p), plain_atomics<unsigned long long>(queue, p)};
    case Job::scatter_add: return {plain_atomics<float>(queue, p)};
    case Job::sum_by_key:
      return {cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
        return cub::DeviceReduce::ReduceByKey(scratch, bytes, p.keys, distinct, values, sums,
                                              p.count, cuda::std::plus<>{}, n, stream);
      })};
    case Job::scan_by_key:
      return {cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
        return cub::DeviceScan::InclusiveSumByKey(scratch, bytes, p.keys, values, sums, n,
                                                  cuda::std::equal_to<>{}, stream);
      })};
    case Job::unique:
      return {cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
        return cub::DeviceSelect::Unique(scratch, bytes, p.keys, distinct, p.count, n, stream);
      })};
    case Job::search:
      return {
          {versioned("Thrust"), [=, &queue, wanted = static_cast<const std::int32_t*>(p.values)] {
             thrust::lower_bound(thrust::cuda::par_nosync.on(queue.stream()), p.keys,
                                 p.keys + p.size, wanted, wanted + n,
                                 static_cast<std::int64_t*>(p.output));
           }}};
    case Job::top_k: return top_k(queue, p);
    case Job::group_by:
    case Job::segmented_sum:
    case Job::softmax: break;
  }
  return {};
}

}  // namespace kiln::bench::peers::KILN_CUB
