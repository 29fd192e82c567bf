// cuDNN's softmax. Its few declarations stand here, so that it need not be present at build time.
#include "bench/peers/peers.hpp"
#include "bench/peers/shared_library.hpp"

namespace kiln::bench::peers {
namespace {

constexpr int channels_first = 0;  // CUDNN_TENSOR_NCHW
constexpr int accurate = 1;       // CUDNN_SOFTMAX_ACCURATE: it subtracts the maximum, as kiln does.
constexpr int each_instance = 0;  // CUDNN_SOFTMAX_MODE_INSTANCE

const SharedLibrary& cudnn() {
  static const SharedLibrary library({"libcudnn.so.9"});
  return library;
}

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  check_status(cudnn().function<int(Arguments...)>(name)(arguments...), name);
}

template <class T>
Peer softmax(Queue& queue, const TypedJob<T>& p) {
  static void* handle = nullptr;
  if (handle == nullptr) call("cudnnCreate", &handle);
  void* made = nullptr;
  call("cudnnCreateTensorDescriptor", &made);
  const std::shared_ptr<void> shape(made,
                                    cudnn().function<int(void*)>("cudnnDestroyTensorDescriptor"));
  call("cudnnSetTensor4dDescriptor", made, channels_first, int(sizeof(T) == 8), int(p.n / p.size),
       int(p.size), 1, 1);
  const auto version = int(cudnn().function<std::size_t()>("cudnnGetVersion")());
  return {"cuDNN " + dotted(version / 10'000, version / 100 % 100, version % 100),
          [p, shape, &queue] {
            call("cudnnSetStream", handle, queue.stream());
            const T one = 1;
            const T zero = 0;
            call("cudnnSoftmaxForward", handle, accurate, each_instance, &one, shape.get(),
                 p.values, &zero, shape.get(), p.output);
          }};
}

}  // namespace

Peers cudnn_softmax(Queue& queue, const JobProblem& problem) {
  if (!cudnn() || problem.n >> 31 != 0) return {};
  return with_types(problem, [&](const auto& p) { return Peers{softmax(queue, p)}; });
}

}  // namespace kiln::bench::peers
