// A user's CUDA program: a kernel of their own, in order with kiln's where there is a GPU.
#include <kiln/kiln.hpp>

__global__ void triple(float* x) { x[threadIdx.x] *= 3; }

int main() {
  kiln::Queue queue;
  kiln::DeviceVec<float> a(4, 1.0F);
  const bool on_gpu = queue.device() != kiln::Device::cpu();
  if (on_gpu) triple<<<1, 4, 0, queue.stream()>>>(a.data());
  return kiln::reduce_sum(a) == (on_gpu ? 12 : 4) && (a + a).sum() == (on_gpu ? 24 : 8) ? 0 : 1;
}
