// cuCollections' static map at the same load as kiln's: as it comes, and with one thread for a key.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cuco/static_map.cuh>
#include <cuco/utility/reduction_functors.cuh>
#include <cuco/version_config.hpp>

#include "bench/peers/cuda_support.cuh"

CUCO_DECLARE_BITWISE_COMPARABLE(float)
CUCO_DECLARE_BITWISE_COMPARABLE(double)

namespace kiln::bench::peers {
namespace {

template <class K, class V>
struct PairAt {
  const K* keys;
  const V* values;

  __host__ __device__ cuco::pair<K, V> operator()(std::size_t i) const {
    return {keys[i], values[i]};
  }
};

template <class K, class V>
auto pairs_of(const K* keys, const V* values) {
  return thrust::make_transform_iterator(thrust::counting_iterator<std::size_t>(0),
                                         PairAt<K, V>{keys, values});
}

/// A missing key has the value 0.
template <int Threads, int Bucket, class K, class V>
auto make_map(std::size_t entries, double load, K unused_key) {
  using Map = cuco::static_map<K, V, cuco::extent<std::size_t>, cuda::thread_scope_device,
                               cuda::std::equal_to<K>,
                               cuco::linear_probing<Threads, cuco::default_hash_function<K>>,
                               cuco::cuda_allocator<cuco::pair<K, V>>, cuco::storage<Bucket>>;
  const auto map =
      std::make_shared<Map>(entries, load, cuco::empty_key<K>(unused_key), cuco::empty_value<V>(0));
  check_cuda(cudaDeviceSynchronize());
  return map;
}

std::string map_name(int threads, int bucket) {
  return "cuCollections " + dotted(CUCO_VERSION_MAJOR, CUCO_VERSION_MINOR, CUCO_VERSION_PATCH) +
         " " + std::to_string(threads) + "x" + std::to_string(bucket);
}

template <class W, int Threads, int Bucket>
void add_map(Queue& queue, const HashProblem& p, HashPeers& all) {
  const auto map = make_map<Threads, Bucket, W, W>(p.n, p.load, W(p.unused_key));
  const std::string name = map_name(Threads, Bucket);
  const auto finder = [=, &queue](const void* keys) {
    return [=, &queue, first = static_cast<const W*>(keys)] {
      map->find_async(first, first + p.n, static_cast<W*>(p.found), queue.stream());
    };
  };
  const auto pairs = pairs_of(static_cast<const W*>(p.keys), static_cast<const W*>(p.values));
  all.insert.push_back({name,
                        [=, &queue] { map->insert_async(pairs, pairs + p.n, queue.stream()); },
                        [=, &queue] { map->clear_async(queue.stream()); }, finder(p.keys)});
  all.hit.push_back({name, finder(p.present)});
  all.miss.push_back({name, finder(p.absent)});
}

template <class W>
HashPeers maps_of(Queue& queue, const HashProblem& p) {
  HashPeers all;
  add_map<W, 4, 1>(queue, p, all);
  add_map<W, 1, 2>(queue, p, all);
  return all;
}

/// With one thread for a key, it combines in shared memory first.
template <int Threads, class T>
Peer group_by(Queue& queue, const TypedJob<T>& p) {
  using Key = KeyFor<T>;
  const auto map = make_map<Threads, 1, Key, T>(p.size, p.groups.load, Key(p.groups.unused_key));
  const auto pairs = pairs_of(p.key(), p.value());
  return {
      .name = map_name(Threads, 1),
      .run =
          [=, &queue] {
            map->clear_async(queue.stream());
            map->insert_or_apply_async(pairs, pairs + p.n, T(0), cuco::reduce::plus{},
                                       queue.stream());
          },
      .finish =
          [=, &queue] { map->find_async(p.group(), p.group() + p.size, p.out(), queue.stream()); }};
}

}  // namespace

HashPeers cuco_hash(Queue& queue, const HashProblem& p) {
  return p.type == Type::u32 ? maps_of<std::uint32_t>(queue, p) : maps_of<std::uint64_t>(queue, p);
}

Peers cuco_group_by(Queue& queue, const JobProblem& problem) {
  return with_types(
      problem, [&](const auto& p) { return Peers{group_by<1>(queue, p), group_by<4>(queue, p)}; });
}

}  // namespace kiln::bench::peers
