// CUB and Thrust, for maps, reductions, scans and selects.
#include <thrust/execution_policy.h>
#include <thrust/inner_product.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/tuple.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/version.cuh>
#include <cuda/std/functional>
#if CUB_VERSION >= 200800
#include <cub/device/device_transform.cuh>
#endif

#include "bench/peers/cub_support.cuh"
#include "harness/typed.hpp"

namespace kiln::bench::peers::KILN_CUB {
namespace {

constexpr const char* dot_form = "sum multiply T 0 element T 0 element T 1";

// clang-format off
#if CUB_VERSION >= 200800
struct AddThenScale { float s; __device__ float operator()(float a, float b) const { return (a + b) * s; } };
struct Scale { float s; __device__ float operator()(float a) const { return a * s; } };
#endif
template <class T> struct Exceeds { T s; __device__ bool operator()(T a) const { return a > s; } };
struct Product { __host__ __device__ float operator()(thrust::tuple<float, float> t) const { return thrust::get<0>(t) * thrust::get<1>(t); } };
// clang-format on

const float* input(const DenseProblem& p, int k) { return static_cast<const float*>(p.inputs[k]); }

Peer cub_dot(Queue& queue, const DenseProblem& p, float* result) {
  const auto products = thrust::make_transform_iterator(
      thrust::make_zip_iterator(input(p, 0), input(p, 1)), Product{});
  return cub_peer(queue, [=, n = int(p.n)](void* scratch, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceReduce::Sum(scratch, bytes, products, result, n, stream);
  });
}

void add_maps([[maybe_unused]] Queue& queue, [[maybe_unused]] const DenseProblem& p,
              [[maybe_unused]] Peers& all) {
#if CUB_VERSION >= 200800
  const auto add = [&](auto inputs, auto f) {
    all.push_back({versioned("CUB"), [=, &queue] {
                     check_cuda(cub::DeviceTransform::Transform(
                         inputs, static_cast<float*>(p.output), int(p.n), f, queue.stream()));
                   }});
  };
  const float s = harness::from_bits<float>(p.scalar);
  if (p.is("map add T 0 element T 0 element T 1", Type::f32))
    add(cuda::std::tuple(input(p, 0), input(p, 1)), cuda::std::plus<float>{});
  if (p.is("map multiply T 0 element T 0 scalar T 1", Type::f32))
    add(cuda::std::tuple(input(p, 0)), Scale{s});
  if (p.is("map multiply T 0 add T 0 element T 0 element T 1 scalar T 2", Type::f32))
    add(cuda::std::tuple(input(p, 0), input(p, 1)), AddThenScale{s});
#endif
}

template <class T>
void add_sum_and_scan(Queue& queue, const DenseProblem& p, Peers& all) {
  const auto* in = static_cast<const T*>(p.inputs[0]);
  const int n = int(p.n);
  if (p.is("sum element T 0", type_of<T>)) {
    all.push_back(cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
      return cub::DeviceReduce::Sum(scratch, bytes, in, static_cast<T*>(p.result), n, stream);
    }));
  }
  if (p.is("exclusive_sum element T 0", type_of<T>)) {
    all.push_back(cub_peer(queue, [=, init = harness::from_bits<T>(p.scalar)](
                                      void* scratch, std::size_t& bytes, cudaStream_t stream) {
      return cub::DeviceScan::ExclusiveScan(scratch, bytes, in, static_cast<T*>(p.output),
                                            cuda::std::plus<>{}, init, n, stream);
    }));
  }
}

template <class T>
void add_select(Queue& queue, const DenseProblem& p, Peers& all) {
  if (!p.is("select element T 0 greater bool 0 element T 0 scalar T 1", type_of<T>)) return;
  all.push_back(cub_peer(queue, [=](void* scratch, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceSelect::If(scratch, bytes, static_cast<const T*>(p.inputs[0]),
                                 static_cast<T*>(p.output), static_cast<std::int64_t*>(p.result),
                                 int(p.n), Exceeds<T>{harness::from_bits<T>(p.scalar)}, stream);
  }));
}

void add_argmax([[maybe_unused]] Queue& queue, [[maybe_unused]] const DenseProblem& p,
                [[maybe_unused]] Peers& all) {
#if CUB_VERSION >= 200800
  if (!p.is("argmax element T 0", Type::f32)) return;
  all.push_back(cub_peer(queue, [=, value = allocate(queue, sizeof(float))](
                                    void* scratch, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceReduce::ArgMax(scratch, bytes, input(p, 0),
                                     static_cast<float*>(value->data()),
                                     static_cast<std::int64_t*>(p.result), p.n, stream);
  }));
#endif
}

}  // namespace

Peers dense(Queue& queue, const DenseProblem& p) {
  Peers all;
  if (p.inputs.empty() || p.n >> 31 != 0) return all;
  add_maps(queue, p, all);
  add_argmax(queue, p, all);
  add_sum_and_scan<float>(queue, p, all);
  add_sum_and_scan<std::uint32_t>(queue, p, all);
  add_sum_and_scan<double>(queue, p, all);
  add_sum_and_scan<std::uint64_t>(queue, p, all);
  if (p.is(dot_form, Type::f32)) all.push_back(cub_dot(queue, p, static_cast<float*>(p.result)));
  add_select<float>(queue, p, all);
  add_select<double>(queue, p, all);
  return all;
}

Peers to_host(Queue& queue, const DenseProblem& p, float* answer) {
  if (!p.is(dot_form, Type::f32) || p.n >> 31 != 0) return {};
  float* memory = nullptr;
  check_cuda(cudaMallocHost(&memory, sizeof(float)));
  const std::shared_ptr<float> pinned(memory, cudaFreeHost);
  const Peer cub = cub_dot(queue, p, memory);
  const float* a = input(p, 0);
  const float* b = input(p, 1);
  return {{versioned("Thrust"),
           [=, n = p.n] { *answer = thrust::inner_product(thrust::device, a, a + n, b, 0.0F); }},
          {cub.name + " into pinned memory", [=, &queue] {
             cub.run();
             check_cuda(cudaStreamSynchronize(queue.stream()));
             *answer = *pinned;
           }}};
}

}  // namespace kiln::bench::peers::KILN_CUB
