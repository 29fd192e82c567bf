// CUB's radix sort in its fastest form, with double buffers, and not told the range of the keys.
#include <cub/device/device_radix_sort.cuh>

#include "bench/peers/cuda_support.cuh"

namespace kiln::bench::peers {
namespace {

/// With four digits, the result ends in the buffer that it started in.
template <class K, bool Pairs>
Peer cub_sort(Queue& queue, const SortProblem& p) {
  using V = std::uint32_t;
  const Memory other_keys = allocate(queue, p.n * sizeof(K));
  const Memory other_values = allocate(queue, p.n * p.value_bytes);
  return cub_peer(queue, "CUB", [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
    cub::DoubleBuffer<K> keys(static_cast<K*>(p.keys), static_cast<K*>(other_keys->data()));
    cub::DoubleBuffer<V> values(static_cast<V*>(p.values), static_cast<V*>(other_values->data()));
    if constexpr (Pairs)
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, values, int(p.n), 0, 32, stream);
    else return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, int(p.n), 0, 32, stream);
  });
}

}  // namespace

Peers gpu_sort(Queue& queue, const SortProblem& p) {
  if (p.n >> 31 != 0 || p.n < 1 << 14) return {};  // A single tile ends in the other buffer.
  if (p.key == Type::u32 && p.value_bytes == 0) return {cub_sort<std::uint32_t, false>(queue, p)};
  if (p.key == Type::u32 && p.value_bytes == 4) return {cub_sort<std::uint32_t, true>(queue, p)};
  if (p.key == Type::f32 && p.value_bytes == 0) return {cub_sort<float, false>(queue, p)};
  return {};
}

}  // namespace kiln::bench::peers
