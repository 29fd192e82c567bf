// The stand-in driver's streams and captures, with the rules by which a call ends a capture.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

/// What a graph holds: each of the user's objects is destroyed with its last holder.
using UserObjects = std::vector<std::shared_ptr<void>>;

struct StandInCapture {
  cuuint64_t id;
  CUstreamCaptureMode mode;
  CUgraph graph;
  std::thread::id thread = std::this_thread::get_id();
  bool invalidated = false;
};

struct StandInCaptures {
  static inline thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::map<CUstream, unsigned> flags;
  std::map<CUstream, StandInCapture> open;
  std::map<void*, UserObjects> holders;  ///< Graphs, and user objects themselves.
  cuuint64_t next_id = 1;

  /// The error that a call meets, given the streams that it names. It may end captures.
  CUresult judge(std::string_view call, std::span<const CUstream> streams) {
    const auto is = [&](std::initializer_list<std::string_view> names) {
      return std::find(names.begin(), names.end(), call) != names.end();
    };
    const bool unsafe = thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
                        (call.starts_with("cuMemPool") || call.starts_with("cuMemAlloc") ||
                         is({"cuMemFree", "cuMemFreeAsync", "cuMemHostAlloc", "cuStreamQuery",
                             "cuStreamSynchronize", "cuGraphInstantiateWithFlags",
                             "cuGraphExecDestroy", "cuLibraryLoadData"}));
    const auto names = [&](CUstream stream) {
      return std::find(streams.begin(), streams.end(), stream) != streams.end();
    };
    CUresult result = CUDA_SUCCESS;
    for (auto& [stream, capture] : open) {
      const bool same_thread = capture.thread == std::this_thread::get_id();
      const bool joins = flags[stream] == CU_STREAM_DEFAULT &&
                         (names(nullptr) || is({"cuMemcpyHtoD", "cuMemcpyDtoH"}));
      const bool forbidden =
          call == "cuCtxSynchronize" ||
          (unsafe && (capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
                      (same_thread && capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED)));
      const bool meddles =
          names(stream) &&
          (!same_thread || is({"cuStreamGetFlags", "cuStreamQuery", "cuGraphLaunch",
                               "cuStreamSynchronize", "cuEventRecord", "cuStreamWaitEvent"}));
      if (joins) result = CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
      if (call == "cuStreamIsCapturing") continue;
      if (forbidden || meddles) result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
      capture.invalidated |= joins || forbidden || meddles;
      if (names(stream) && capture.invalidated && call == "cuStreamEndCapture")
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    return result;
  }

  CUstreamCaptureStatus status_of(CUstream stream) const {
    return open.contains(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  }
};
