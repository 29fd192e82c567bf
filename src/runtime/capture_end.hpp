// Appends nodes to the graph that a stream is capturing. The context must be current.
#pragma once

#include "runtime/driver.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {

class CaptureEnd {
 public:
  CaptureEnd(const Driver& api, CUstream stream) : api_(api), stream_(stream) {
    CUstreamCaptureStatus status{};
    KILN_CHECK(cuStreamGetCaptureInfo, stream, &status, nullptr, &graph_, &last_, &count_);
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
      fail("the capture of this stream has already failed; end it, and see why");
  }

  CUgraph graph() const { return graph_; }

  void add_child(CUgraph child) const {
    CUgraphNode node = nullptr;
    KILN_CHECK(cuGraphAddChildGraphNode, &node, graph_, last_, count_, child);
    go_on_from(node);
  }

#if KILN_HAS_GRAPH_LOOPS
  std::uint64_t create_condition() const {
    CUgraphConditionalHandle condition = 0;
    KILN_CHECK(cuGraphConditionalHandleCreate, &condition, graph_, context(), 0, 0);
    return condition;
  }

  void begin_loop(std::uint64_t condition, CUstream body) const {
    CUgraphNodeParams loop{};
    loop.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    loop.conditional = {condition, CU_GRAPH_COND_TYPE_WHILE, 1, nullptr, context()};
    CUgraphNode node = nullptr;
    KILN_CHECK(cuGraphAddNode, &node, graph_, last_, count_, &loop);
    go_on_from(node);
    KILN_CHECK(cuStreamBeginCaptureToGraph, body, *loop.conditional.phGraph_out, nullptr, nullptr,
               0, CU_STREAM_CAPTURE_MODE_RELAXED);
  }
#else
  static std::uint64_t create_condition() { fail("graphs loop only with CUDA 12.4 or later"); }
  static void begin_loop(std::uint64_t /*condition*/, CUstream /*body*/) { create_condition(); }
#endif

 private:
  CUcontext context() const {
    CUcontext current = nullptr;
    KILN_CHECK(cuCtxGetCurrent, &current);
    return current;
  }
  void go_on_from(CUgraphNode node) const {
    KILN_CHECK(cuStreamUpdateCaptureDependencies, stream_, &node, 1,
               CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  }

  const Driver& api_;
  CUstream stream_;
  CUgraph graph_ = nullptr;
  const CUgraphNode* last_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace kiln::detail
