// Shares cudaMalloc memory, a Thrust vector and a stream with kiln. Nothing is copied, and the host
// waits once, at the end.
#include <thrust/device_vector.h>
#include <thrust/sequence.h>

#include <iostream>
#include <kiln/kiln.hpp>

__global__ void add_one(int* values) { values[threadIdx.x] += 1; }

int main() {
  if (kiln::gpu_count() == 0) return 77;  // Meson's code for a skipped test.
  constexpr int n = 100;
  const kiln::Device gpu = kiln::Device::cuda();
  cudaStream_t stream = nullptr;
  int* raw = nullptr;
  int last = 0;
  if (cudaStreamCreate(&stream) != cudaSuccess || cudaMalloc(&raw, n * sizeof(int)) != cudaSuccess)
    return 1;
  thrust::device_vector<int> numbers(n);
  {
    kiln::Queue queue = kiln::Queue::wrap(stream, gpu);
    const kiln::View<int> from_thrust(numbers.data().get(), n, gpu);
    const kiln::View<int> from_cuda(raw, n, gpu);

    thrust::sequence(thrust::cuda::par_nosync.on(stream), numbers.begin(), numbers.end());
    kiln::inclusive_scan(queue, from_thrust, from_cuda);
    add_one<<<1, n, 0, stream>>>(raw);
    kiln::map_mul_scalar(queue, from_cuda, 2, from_cuda);
    cudaMemcpyAsync(&last, raw + n - 1, sizeof last, cudaMemcpyDeviceToHost, stream);
    queue.wait();
  }
  cudaFree(raw);
  cudaStreamDestroy(stream);
  std::cout << last << '\n';
  return last == 2 * (4950 + 1) ? 0 : 1;
}
