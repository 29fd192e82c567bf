// CUB and Thrust, for histograms, segments, the operations by key, and searches.
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cuda/std/functional>

#include "bench/peers/cub_support.cuh"

namespace kiln::bench::peers::KILN_CUB {
namespace {

/// CUB counts in 32 bits, which is its best; they are widened after the timing. Each of its blocks
/// takes a copy of all the bins, so with many it loses to plain atomics, and may run out of memory.
Peers histogram(Queue& queue, const TypedJob<float>& p) {
  if (p.size > 1 << 16) return {};
  const Memory narrow = allocate(queue, p.size * sizeof(unsigned));
  Peer peer = cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, p.key(),
                                               static_cast<unsigned*>(narrow->data()),
                                               int(p.size) + 1, 0, int(p.size), int(p.n), stream);
  });
  peer.finish = [=, &queue] {
    check_cuda(cudaMemsetAsync(p.output, 0, p.size * 8, queue.stream()));
    check_cuda(cudaMemcpy2DAsync(p.output, 8, narrow->data(), 4, 4, p.size,
                                 cudaMemcpyDeviceToDevice, queue.stream()));
  };
  return {peer};
}

template <class T>
Peers peers_of(Queue& queue, const TypedJob<T>& p) {
  const int n = int(p.n);
  switch (p.job) {
    case Job::histogram: return histogram(queue, {p});
    case Job::segmented_sum:
      return {cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
        return cub::DeviceSegmentedReduce::Sum(scratch, bytes, p.value(), p.out(), int(p.size),
                                               p.offset(), p.offset() + 1, stream);
      })};
    case Job::sum_by_key:
      return {cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
        return cub::DeviceReduce::ReduceByKey(scratch, bytes, p.key(), p.distinct(), p.value(),
                                              p.out(), p.count, cuda::std::plus<>{}, n, stream);
      })};
    case Job::scan_by_key:
      return {cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
        return cub::DeviceScan::InclusiveSumByKey(scratch, bytes, p.key(), p.value(), p.out(), n,
                                                  cuda::std::equal_to<>{}, stream);
      })};
    case Job::unique:
      return {cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
        return cub::DeviceSelect::Unique(scratch, bytes, p.key(), p.distinct(), p.count, n, stream);
      })};
    case Job::search:
      return {{versioned("Thrust"), [=, &queue] {
                 thrust::lower_bound(thrust::cuda::par_nosync.on(queue.stream()), p.key(),
                                     p.key() + p.size, p.wanted(), p.wanted() + n, p.place());
               }}};
    default: return {};
  }
}

}  // namespace

Peers job(Queue& queue, const JobProblem& problem) {
  return with_types(problem, [&](const auto& p) { return peers_of(queue, p); });
}

}  // namespace kiln::bench::peers::KILN_CUB
