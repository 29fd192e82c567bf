// The hardware as a peer: one random access for each key, to a table of the same size.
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

__global__ void random_cas(Slot* table, HashProblem p) {
  const std::size_t i = std::size_t(blockIdx.x) * threads + threadIdx.x;
  if (i < p.n)
    atomicCAS(slot_of(table, p.slots, p.keys[i]), ~0ULL, Slot(p.values[i]) << 32 | p.keys[i]);
}

__global__ void random_read(Slot* table, HashProblem p, const std::uint32_t* keys) {
  const std::size_t i = std::size_t(blockIdx.x) * threads + threadIdx.x;
  if (i >= p.n) return;
  const Slot slot = *slot_of(table, p.slots, keys[i]);
  p.found[i] = std::uint32_t(slot) == keys[i] ? std::uint32_t(slot >> 32) : 0;
}

}  // namespace

HashPeers gpu_hash(Queue& queue, const HashProblem& p) {
  const Memory table = allocate(queue, p.slots * sizeof(Slot));
  const auto blocks = static_cast<unsigned>((p.n + threads - 1) / threads);
  const auto reader = [=, &queue](const std::uint32_t* keys) {
    return Peer{"one random read a key", [=, &queue] {
                  random_read<<<blocks, threads, 0, queue.stream()>>>(
                      static_cast<Slot*>(table->data()), p, keys);
                  check_cuda(cudaGetLastError());
                }};
  };
  const auto clear = [=, &queue] {
    check_cuda(cudaMemsetAsync(table->data(), 0xff, table->bytes(), queue.stream()));
  };
  const auto insert = [=, &queue] {
    random_cas<<<blocks, threads, 0, queue.stream()>>>(static_cast<Slot*>(table->data()), p);
    check_cuda(cudaGetLastError());
  };
  return {clear, {"one random CAS a key", insert}, reader(p.keys), reader(p.absent)};
}

}  // namespace kiln::bench::peers
