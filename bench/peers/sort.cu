// CUB's radix sort in its fastest form, with double buffers, and not told the range of the keys;
// and its top-k, which that sort then puts in order.
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/version.cuh>
#include <numeric>
#if CUB_VERSION >= 300200
#include <cub/device/device_topk.cuh>
#endif

#include "bench/peers/cub_support.cuh"

namespace kiln::bench::peers::KILN_CUB {
namespace {

/// It may leave the result in its other buffers, at no cost to its time.
template <class K, class V>
Peer cub_sort(Queue& queue, const SortProblem& p) {
  const Memory other_keys = allocate(queue, p.n * sizeof(K));
  const Memory other_values = allocate(queue, p.n * p.value_bytes);
  const auto has_moved = std::make_shared<bool>();
  Peer peer = cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
    cub::DoubleBuffer<K> keys(static_cast<K*>(p.keys), static_cast<K*>(other_keys->data()));
    cudaError_t status;
    if constexpr (std::is_void_v<V>) {
      status =
          cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, int(p.n), 0, 8 * sizeof(K), stream);
    } else {
      cub::DoubleBuffer<V> values(static_cast<V*>(p.values), static_cast<V*>(other_values->data()));
      status = cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, values, int(p.n), 0,
                                               8 * sizeof(K), stream);
    }
    *has_moved = keys.selector != 0;
    return status;
  });
  peer.finish = [=, &queue] {
    if (!*has_moved) return;
    check_cuda(cudaMemcpyAsync(p.keys, other_keys->data(), p.n * sizeof(K), cudaMemcpyDefault,
                               queue.stream()));
    if (p.value_bytes > 0)
      check_cuda(cudaMemcpyAsync(p.values, other_values->data(), p.n * p.value_bytes,
                                 cudaMemcpyDefault, queue.stream()));
  };
  return peer;
}

/// Each case takes seconds to compile, so only u32 keys get 32-bit values.
template <class K>
void add_sort(Queue& queue, const SortProblem& p, Peers& all) {
  if (p.key != type_of<K>) return;
  if (p.value_bytes == 0) all.push_back(cub_sort<K, void>(queue, p));
  if (p.value_bytes == 8) all.push_back(cub_sort<K, std::int64_t>(queue, p));
  if constexpr (std::is_same_v<K, std::uint32_t>) {
    if (p.value_bytes == 4) all.push_back(cub_sort<K, std::uint32_t>(queue, p));
  }
}

/// The first k of `count` pairs, once they are sorted, are moved to the outputs after the timing.
template <class T>
Peer sorted_top(Queue& queue, const TypedJob<T>& p, const Memory& keys, const Memory& indices,
                std::size_t count) {
  const Memory sorted_keys = allocate(queue, count * sizeof(T));
  const Memory sorted_indices = allocate(queue, count * 8);
  Peer peer = cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceRadixSort::SortPairsDescending(
        scratch, bytes, keys ? static_cast<const T*>(keys->data()) : p.value(),
        static_cast<T*>(sorted_keys->data()), static_cast<const std::int64_t*>(indices->data()),
        static_cast<std::int64_t*>(sorted_indices->data()), int(count), 0, 8 * sizeof(T), stream);
  });
  peer.finish = [=, &queue] {
    check_cuda(cudaMemcpyAsync(p.out(), sorted_keys->data(), p.size * sizeof(T), cudaMemcpyDefault,
                               queue.stream()));
    check_cuda(cudaMemcpyAsync(p.index(), sorted_indices->data(), p.size * 8, cudaMemcpyDefault,
                               queue.stream()));
  };
  return peer;
}

template <class T>
Peer sort_of_all(Queue& queue, const TypedJob<T>& p) {
  std::vector<std::int64_t> places(p.n);
  std::iota(places.begin(), places.end(), 0);
  Peer peer = sorted_top(queue, p, nullptr, upload(queue, places), p.n);
  peer.name += ", a sort of all";
  return peer;
}

/// A sort of all the keys can be the faster where they are few, or where most are wanted.
template <class T>
Peers top_k_of(Queue& queue, const TypedJob<T>& p) {
  Peers all;
  if (p.n < 1 << 20 || 16 * p.size > p.n) all.push_back(sort_of_all(queue, p));
#if CUB_VERSION >= 300200
  const Memory keys = allocate(queue, p.size * sizeof(T));
  const Memory indices = allocate(queue, p.size * 8);
  const Peer select = cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
    namespace execution = cuda::execution;
    const auto loosest = execution::require(execution::determinism::not_guaranteed,
                                            execution::output_ordering::unsorted);
    return cub::DeviceTopK::MaxPairs(
        scratch, bytes, p.value(), static_cast<T*>(keys->data()), thrust::counting_iterator<int>(0),
        static_cast<std::int64_t*>(indices->data()), int(p.n), int(p.size),
        cuda::std::execution::env{cuda::stream_ref{stream}, loosest});
  });
  const Peer order = sorted_top(queue, p, keys, indices, p.size);
  all.push_back({.name = select.name + ", its top-k and a sort",
                 .run = [=] { select.run(), order.run(); },
                 .finish = order.finish});
#endif
  return all;
}

}  // namespace

Peers top_k(Queue& queue, const JobProblem& problem) {
  return with_types(problem, [&](const auto& p) { return top_k_of(queue, p); });
}

Peers sort(Queue& queue, const SortProblem& p) {
  Peers all;
  if (p.n >> 31 != 0) return all;
  add_sort<std::uint32_t>(queue, p, all);
  add_sort<float>(queue, p, all);
  add_sort<std::uint64_t>(queue, p, all);
  add_sort<double>(queue, p, all);
  return all;
}

}  // namespace kiln::bench::peers::KILN_CUB
