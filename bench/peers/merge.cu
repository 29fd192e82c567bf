// CUB's merge and partition, and Thrust's set operations.
#include <thrust/execution_policy.h>
#include <thrust/reverse.h>
#include <thrust/set_operations.h>

#include <cub/device/device_merge.cuh>
#include <cub/device/device_partition.cuh>

#include "bench/peers/cub_support.cuh"
#include "bench/peers/order.hpp"

namespace kiln::bench::peers {
namespace {

using KILN_CUB::cub_peer;

/// Thrust asks for one block of scratch in each call. It keeps that from call to call.
struct KeptScratch {
  using value_type = char;
  Queue& queue;
  Memory memory;

  char* allocate(std::ptrdiff_t bytes) {
    if (!memory || memory->bytes() < std::size_t(bytes)) memory = peers::allocate(queue, bytes);
    return static_cast<char*>(memory->data());
  }
  void deallocate(char* /*data*/, std::size_t /*bytes*/) {}
};

template <class K>
Peer thrust_set_operation(Queue& queue, const TwoListProblem& p) {
  const auto scratch = std::make_shared<KeptScratch>(queue, nullptr);
  const auto count = std::make_shared<std::int64_t>();
  const auto run = [=, &queue] {
    using enum detail::SetOperation;
    const auto policy = thrust::cuda::par_nosync(*scratch).on(queue.stream());
    const K* a = static_cast<const K*>(p.a);
    const K* b = static_cast<const K*>(p.b);
    const K* a_end = a + p.a_size;
    const K* b_end = b + p.b_size;
    K* out = static_cast<K*>(p.out);
    *count = (p.operation == unite       ? thrust::set_union(policy, a, a_end, b, b_end, out)
              : p.operation == intersect ? thrust::set_intersection(policy, a, a_end, b, b_end, out)
              : p.operation == subtract
                  ? thrust::set_difference(policy, a, a_end, b, b_end, out)
                  : thrust::set_symmetric_difference(policy, a, a_end, b, b_end, out)) -
             out;
  };
  return {.name = KILN_CUB::versioned("Thrust"), .run = run, .finish = [=] {
            check_cuda(cudaMemcpy(p.count, count.get(), sizeof *p.count, cudaMemcpyDefault));
          }};
}

template <class K>
Peer cub_merge(Queue& queue, const TwoListProblem& p) {
  return cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
    const K* a = static_cast<const K*>(p.a);
    const K* b = static_cast<const K*>(p.b);
    K* out = static_cast<K*>(p.out);
    const cuda::std::less<> less;
    if (p.out_values == nullptr)
      return cub::DeviceMerge::MergeKeys(scratch, bytes, a, int(p.a_size), b, int(p.b_size), out,
                                         less, stream);
    return cub::DeviceMerge::MergePairs(scratch, bytes, a, p.a_values, int(p.a_size), b, p.b_values,
                                        int(p.b_size), out, p.out_values, less, stream);
  });
}

/// CUB puts the rejected elements backwards behind the others. They are turned after the timing.
template <class T>
Peer cub_partition(Queue& queue, const PartitionProblem& p) {
  T* selected = static_cast<T*>(p.selected);
  Peer peer = cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
    return cub::DevicePartition::Flagged(scratch, bytes, static_cast<const T*>(p.values), p.flags,
                                         selected, p.count, int(p.n), stream);
  });
  peer.finish = [=, &queue] {
    thrust::reverse_copy(thrust::cuda::par.on(queue.stream()), selected, selected + p.n,
                         static_cast<T*>(p.rejected));
  };
  return peer;
}

}  // namespace

Peers on_gpu(Queue& queue, const TwoListProblem& p) {
  return with_key_type(p.key, [&]<class K>(K) {
    if (!p.operation) return Peers{cub_merge<K>(queue, p)};
    // Each type takes seconds to compile.
    if constexpr (std::is_integral_v<K>) return Peers{thrust_set_operation<K>(queue, p)};
    else return Peers{};
  });
}

Peers on_gpu(Queue& queue, const PartitionProblem& p) {
  return with_word_type(p.type, [&]<class T>(T) { return Peers{cub_partition<T>(queue, p)}; });
}

}  // namespace kiln::bench::peers
