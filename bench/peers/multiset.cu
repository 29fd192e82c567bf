// A join with cuCollections' multiset, built as cuDF builds its own: the set holds each right row's
// index beside 32 bits of its key. It is cleared, filled, counted and then retrieved from.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>

#include <cuco/static_multiset.cuh>
#include <cuco/version_config.hpp>

#include "bench/peers/cuda_support.cuh"
#include "bench/peers/order.hpp"

namespace kiln::bench::peers {
namespace {

/// A key of 32 bits, or the hash of a longer one; then a row's index.
using Entry = std::uint64_t;

template <class K>
struct EntryAt {
  const K* keys;

  __device__ Entry operator()(std::uint32_t row) const {
    const std::uint32_t tag =
        sizeof(K) == 4 ? keys[row] : cuco::default_hash_function<K>()(keys[row]);
    return Entry(tag) << 32 | row;
  }
};

struct RowOf {
  __host__ __device__ std::int64_t operator()(Entry entry) const { return std::uint32_t(entry); }
};

struct HashOfTag {
  cuco::default_hash_function<std::uint32_t> hash;

  __host__ __device__ HashOfTag(std::uint32_t seed = 0) : hash(seed) {}
  __host__ __device__ std::uint32_t operator()(Entry entry) const {
    return hash(std::uint32_t(entry >> 32));
  }
};

template <class K>
struct Matches {
  const K* left;
  const K* right;

  __device__ bool operator()(Entry probe, Entry held) const {
    return probe >> 32 == held >> 32 &&
           (sizeof(K) == 4 || left[RowOf()(probe)] == right[RowOf()(held)]);
  }
};

template <class K, int Threads>
Peer multiset_join(Queue& queue, const JoinProblem& p) {
  using Set =
      cuco::static_multiset<Entry, cuco::extent<std::size_t>, cuda::thread_scope_device,
                            cuda::std::equal_to<Entry>, cuco::double_hashing<Threads, HashOfTag>,
                            cuco::cuda_allocator<Entry>, cuco::storage<2>>;
  const cuda::stream_ref stream(queue.stream());
  const auto set =
      std::shared_ptr<Set>(new Set(p.right_size, 0.5, cuco::empty_key<Entry>(~Entry(0)), {},
                                   {HashOfTag(0), HashOfTag(1)}, {}, {}, {}, stream));
  const auto count = std::make_shared<std::int64_t>();
  const auto entries = [](const void* keys) {
    return thrust::make_transform_iterator(thrust::counting_iterator<std::uint32_t>(0),
                                           EntryAt<K>{static_cast<const K*>(keys)});
  };
  const auto run = [=] {
    const Matches<K> matches{static_cast<const K*>(p.left), static_cast<const K*>(p.right)};
    const auto left = entries(p.left);
    set->clear_async(stream);
    set->insert_async(entries(p.right), entries(p.right) + p.right_size, stream);
    *count = set->count(left, left + p.left_size, matches, set->hash_function(), stream);
    set->retrieve(left, left + p.left_size, matches, set->hash_function(),
                  thrust::make_transform_output_iterator(p.left_indices, RowOf()),
                  thrust::make_transform_output_iterator(p.right_indices, RowOf()), stream);
  };
  return {.name = "cuCollections " +
                  dotted(CUCO_VERSION_MAJOR, CUCO_VERSION_MINOR, CUCO_VERSION_PATCH) + " " +
                  std::to_string(Threads) + "x2",
          .run = run,
          .finish = [=] {
            check_cuda(cudaMemcpy(p.count, count.get(), sizeof *p.count, cudaMemcpyDefault));
          }};
}

}  // namespace

Peers cuco_join(Queue& queue, const JoinProblem& p) {
  // Each count and retrieval allocates a counter, which the pool should keep.
  cudaMemPool_t pool = nullptr;
  std::uint64_t kept_bytes = 64 << 20;
  check_cuda(cudaDeviceGetDefaultMemPool(&pool, queue.device().ordinal));
  check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
  return with_word_type(p.key, [&]<class K>(K) {
    return Peers{multiset_join<K, 2>(queue, p), multiset_join<K, 4>(queue, p)};
  });
}

}  // namespace kiln::bench::peers
