// Without cuCollections, the hardware is the peer: one random access for each key, to a table of
// the same size.
#include "bench/peers/cuda_support.cuh"

namespace kiln::bench::peers {
namespace {

using Slot = unsigned long long;
constexpr int threads = 256;

__device__ Slot* slot_of(Slot* table, std::size_t slots, std::uint32_t key) {
  Slot bits = key * 0x9e3779b97f4a7c15ULL;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93ULL;
  return table + __umul64hi(bits, slots);
}

__device__ std::uint32_t word_at(const void* words, std::size_t i) {
  return static_cast<const std::uint32_t*>(words)[i];
}

__global__ void random_cas(Slot* table, HashProblem p) {
  const std::size_t i = std::size_t(blockIdx.x) * threads + threadIdx.x;
  if (i >= p.n) return;
  const std::uint32_t key = word_at(p.keys, i);
  atomicCAS(slot_of(table, p.slots, key), ~0ULL, Slot(word_at(p.values, i)) << 32 | key);
}

__global__ void random_read(Slot* table, HashProblem p, const void* keys) {
  const std::size_t i = std::size_t(blockIdx.x) * threads + threadIdx.x;
  if (i >= p.n) return;
  const Slot slot = *slot_of(table, p.slots, word_at(keys, i));
  static_cast<std::uint32_t*>(p.found)[i] =
      std::uint32_t(slot) == word_at(keys, i) ? std::uint32_t(slot >> 32) : 0;
}

HashPeers random_accesses(Queue& queue, const HashProblem& p) {
  if (p.type != Type::u32) return {};
  const Memory table = allocate(queue, p.slots * sizeof(Slot));
  const auto blocks = static_cast<unsigned>((p.n + threads - 1) / threads);
  const auto reader = [=, &queue](const void* keys) {
    return Peer{"one random read a key",
                [=, &queue] {
                  random_read<<<blocks, threads, 0, queue.stream()>>>(
                      static_cast<Slot*>(table->data()), p, keys);
                  check_cuda(cudaGetLastError());
                },
                {},
                {},
                false};
  };
  const auto clear = [=, &queue] {
    check_cuda(cudaMemsetAsync(table->data(), 0xff, table->bytes(), queue.stream()));
  };
  const auto insert = [=, &queue] {
    random_cas<<<blocks, threads, 0, queue.stream()>>>(static_cast<Slot*>(table->data()), p);
    check_cuda(cudaGetLastError());
  };
  return {{{"one random CAS a key", insert, clear, {}, false}},
          {reader(p.present)},
          {reader(p.absent)}};
}

}  // namespace

HashPeers gpu_hash(Queue& queue, const HashProblem& p) {
  return (KILN_PEER_CUCO ? cuco_hash : random_accesses)(queue, p);
}

}  // namespace kiln::bench::peers
