// What another library in the process does with CUDA: it makes streams, and captures them.
#pragma once

#include <memory>
#include <stdexcept>

#include "runtime/driver.hpp"
#include "tests/unit/support.hpp"

namespace kiln::test::caller {

#define CALL_CUDA(function, ...) \
  kiln::detail::driver().check(kiln::detail::driver().call_##function(__VA_ARGS__), #function)

/// Makes the primary context current in this thread, as CUDA's runtime API does.
class Context {
 public:
  Context() {
    CUcontext context = nullptr;
    CALL_CUDA(cuDevicePrimaryCtxRetain, &context, 0);
    CALL_CUDA(cuCtxPushCurrent, context);
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() {
    CUcontext popped = nullptr;
    detail::driver().call_cuCtxPopCurrent(&popped);
  }
};

/// Like a careful library, it does not end other threads' captures either.
template <class F>
void relaxed(F f) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  detail::driver().call_cuThreadExchangeStreamCaptureMode(&mode);
  f();
  detail::driver().call_cuThreadExchangeStreamCaptureMode(&mode);
}

struct Release {
  void operator()(CUstream stream) const { detail::driver().call_cuStreamDestroy(stream); }
  void operator()(CUgraphExec graph) const {
    relaxed([&] { detail::driver().call_cuGraphExecDestroy(graph); });
  }
};
using OwnedStream = std::unique_ptr<CUstream_st, Release>;
using OwnedGraph = std::unique_ptr<CUgraphExec_st, Release>;

inline OwnedStream make_stream(CUstream_flags flags) {
  CUstream stream = nullptr;
  CALL_CUDA(cuStreamCreate, &stream, flags);
  return OwnedStream(stream);
}

/// Throws if `work` ends the capture.
template <class Work>
OwnedGraph capture(Stream stream, Work work,
                   CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL) {
  CALL_CUDA(cuStreamBeginCapture, stream, mode);
  work();
  CUgraph graph = nullptr;
  CALL_CUDA(cuStreamEndCapture, stream, &graph);
  CUgraphExec runnable = nullptr;
  relaxed([&] {
    CALL_CUDA(cuGraphInstantiateWithFlags, &runnable, graph, 0);
    CALL_CUDA(cuGraphDestroy, graph);
  });
  return OwnedGraph(runnable);
}

inline void launch(const OwnedGraph& graph, Stream stream) {
  relaxed([&] { CALL_CUDA(cuGraphLaunch, graph.get(), stream); });
}

inline void synchronize(Stream stream) {
  relaxed([&] { CALL_CUDA(cuStreamSynchronize, stream); });
}

}  // namespace kiln::test::caller
