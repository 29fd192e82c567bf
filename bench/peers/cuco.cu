// cuCollections' static map at the same load: as it comes, and with one thread on buckets of two.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cuco/static_map.cuh>
#include <cuco/version_config.hpp>

#include "bench/peers/cuda_support.cuh"

namespace kiln::bench::peers {
namespace {

template <class W>
struct PairAt {
  const W* keys;
  const W* values;

  __host__ __device__ cuco::pair<W, W> operator()(std::size_t i) const {
    return {keys[i], values[i]};
  }
};

template <class W, int Threads, int Bucket>
void add_map(Queue& queue, const HashProblem& p, HashPeers& all) {
  using Map = cuco::static_map<W, W, cuco::extent<std::size_t>, cuda::thread_scope_device,
                               cuda::std::equal_to<W>,
                               cuco::linear_probing<Threads, cuco::default_hash_function<W>>,
                               cuco::cuda_allocator<cuco::pair<W, W>>, cuco::storage<Bucket>>;
  const auto map =
      std::make_shared<Map>(p.n, p.load, cuco::empty_key<W>(p.unused_key), cuco::empty_value<W>(0));
  check_cuda(cudaDeviceSynchronize());
  const std::string name = "cuCollections " +
                           dotted(CUCO_VERSION_MAJOR, CUCO_VERSION_MINOR, CUCO_VERSION_PATCH) +
                           " " + std::to_string(Threads) + "x" + std::to_string(Bucket);
  const auto finder = [=, &queue](const void* keys) {
    return [=, &queue, first = static_cast<const W*>(keys)] {
      map->find_async(first, first + p.n, static_cast<W*>(p.found), queue.stream());
    };
  };
  const auto pairs = thrust::make_transform_iterator(
      thrust::counting_iterator<std::size_t>(0),
      PairAt<W>{static_cast<const W*>(p.keys), static_cast<const W*>(p.values)});
  all.insert.push_back({name,
                        [=, &queue] { map->insert_async(pairs, pairs + p.n, queue.stream()); },
                        [=, &queue] { map->clear_async(queue.stream()); }, finder(p.keys)});
  all.hit.push_back({name, finder(p.keys)});
  all.miss.push_back({name, finder(p.absent)});
}

template <class W>
HashPeers maps_of(Queue& queue, const HashProblem& p) {
  HashPeers all;
  add_map<W, 4, 1>(queue, p, all);
  add_map<W, 1, 2>(queue, p, all);
  return all;
}

}  // namespace

HashPeers cuco_hash(Queue& queue, const HashProblem& p) {
  return p.type == Type::u32 ? maps_of<std::uint32_t>(queue, p) : maps_of<std::uint64_t>(queue, p);
}

}  // namespace kiln::bench::peers
