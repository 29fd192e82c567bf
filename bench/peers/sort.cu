// CUB's radix sort in its fastest form, with double buffers, and not told the range of the keys.
#include <cub/device/device_radix_sort.cuh>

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

}  // namespace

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
