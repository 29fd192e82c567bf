// CUB's two segmented sorts, each with double buffers.
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "bench/peers/cub_support.cuh"
#include "bench/peers/order.hpp"

namespace kiln::bench::peers {
namespace {

/// It may leave the result in its other buffers, at no cost to its time.
template <class K, class Sort>
Peer with_double_buffers(Queue& queue, const SegmentedSortProblem& p, const char* name, Sort sort) {
  const Memory other_keys = allocate(queue, p.n * sizeof(K));
  const Memory other_values = allocate(queue, p.values != nullptr ? p.n * 8 : 0);
  const auto has_moved = std::make_shared<bool>();
  Peer peer =
      KILN_CUB::cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
        cub::DoubleBuffer<K> keys(static_cast<K*>(p.keys), static_cast<K*>(other_keys->data()));
        cub::DoubleBuffer<std::int64_t> values(p.values,
                                               static_cast<std::int64_t*>(other_values->data()));
        const cudaError_t status = sort(scratch, bytes, keys, values, stream);
        *has_moved = keys.selector != 0;
        return status;
      });
  peer.name += name;
  peer.finish = [=, &queue] {
    const auto fetch = [&](void* to, const Memory& from, std::size_t bytes) {
      check_cuda(cudaMemcpyAsync(to, from->data(), p.n * bytes, cudaMemcpyDefault, queue.stream()));
    };
    if (*has_moved) fetch(p.keys, other_keys, sizeof(K));
    if (*has_moved && p.values != nullptr) fetch(p.values, other_values, 8);
  };
  return peer;
}

/// Each case takes seconds to compile, so only f32 and u64 keys get values.
template <class K>
Peers both_sorts(Queue& queue, const SegmentedSortProblem& p) {
  constexpr bool takes_values = detail::Same<K, float, std::uint64_t>;
  if (p.values != nullptr && !takes_values) return {};
  const int n = int(p.n);
  const int count = int(p.segments);
  const std::int32_t* begins = p.offsets;
  const auto by_size = [=](void* scratch, std::size_t& bytes, auto& keys,
                           [[maybe_unused]] auto& values, cudaStream_t stream) {
    using Sort = cub::DeviceSegmentedSort;
    if constexpr (takes_values) {
      if (p.values != nullptr)
        return Sort::StableSortPairs(scratch, bytes, keys, values, n, count, begins, begins + 1,
                                     stream);
    }
    return Sort::SortKeys(scratch, bytes, keys, n, count, begins, begins + 1, stream);
  };
  const auto by_digits = [=](void* scratch, std::size_t& bytes, auto& keys,
                             [[maybe_unused]] auto& values, cudaStream_t stream) {
    using Sort = cub::DeviceSegmentedRadixSort;
    if constexpr (takes_values) {
      if (p.values != nullptr)
        return Sort::SortPairs(scratch, bytes, keys, values, n, count, begins, begins + 1, 0,
                               8 * sizeof(K), stream);
    }
    return Sort::SortKeys(scratch, bytes, keys, n, count, begins, begins + 1, 0, 8 * sizeof(K),
                          stream);
  };
  Peers all{with_double_buffers<K>(queue, p, ", DeviceSegmentedSort", by_size)};
  // It takes a block for each segment, and so seconds for many short ones.
  if (p.segments < 1 << 16 || p.n / p.segments >= 128)
    all.push_back(with_double_buffers<K>(queue, p, ", DeviceSegmentedRadixSort", by_digits));
  return all;
}

}  // namespace

Peers on_gpu(Queue& queue, const SegmentedSortProblem& p) {
  return with_key_type(p.key, [&]<class K>(K) { return both_sorts<K>(queue, p); });
}

}  // namespace kiln::bench::peers
