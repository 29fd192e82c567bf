// The CUDA driver, opened at run time.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>

// Each function is pinned to the version whose signature we call: newer ones differ.
#define KILN_DRIVER_FUNCTIONS(X)                       \
  X(cuInit, 2000)                                      \
  X(cuGetErrorName, 6000)                              \
  X(cuDriverGetVersion, 2020)                          \
  X(cuDeviceGetCount, 2000)                            \
  X(cuDeviceGet, 2000)                                 \
  X(cuDeviceGetName, 2000)                             \
  X(cuDeviceGetAttribute, 2000)                        \
  X(cuDevicePrimaryCtxRetain, 7000)                    \
  X(cuCtxGetCurrent, 4000)                             \
  X(cuCtxGetId, 12000)                                 \
  X(cuCtxSynchronize, 2000)                            \
  X(cuCtxPushCurrent, 4000)                            \
  X(cuCtxPopCurrent, 4000)                             \
  X(cuMemPoolCreate, 11020)                            \
  X(cuMemPoolDestroy, 11020)                           \
  X(cuMemPoolSetAttribute, 11020)                      \
  X(cuMemPoolTrimTo, 11020)                            \
  X(cuMemAllocFromPoolAsync, 11020)                    \
  X(cuMemFreeAsync, 11020)                             \
  X(cuMemAlloc, 3020)                                  \
  X(cuMemFree, 3020)                                   \
  X(cuMemHostAlloc, 2020)                              \
  X(cuMemFreeHost, 2000)                               \
  X(cuMemcpyHtoD, 3020)                                \
  X(cuMemcpyDtoH, 3020)                                \
  X(cuMemcpyHtoDAsync, 3020)                           \
  X(cuMemcpyDtoHAsync, 3020)                           \
  X(cuMemcpyDtoDAsync, 3020)                           \
  X(cuMemsetD8Async, 3020)                             \
  X(cuStreamCreate, 2000)                              \
  X(cuStreamDestroy, 4000)                             \
  X(cuStreamGetFlags, 5050)                            \
  X(cuStreamIsCapturing, 10000)                        \
  X(cuStreamGetCaptureInfo, 11030)                     \
  X(cuStreamQuery, 2000)                               \
  X(cuStreamSynchronize, 2000)                         \
  X(cuStreamWaitEvent, 3020)                           \
  X(cuEventCreate, 2000)                               \
  X(cuEventRecord, 2000)                               \
  X(cuEventDestroy, 4000)                              \
  X(cuStreamBeginCapture, 10010)                       \
  X(cuStreamEndCapture, 10000)                         \
  X(cuThreadExchangeStreamCaptureMode, 10010)          \
  X(cuGraphInstantiateWithFlags, 11040)                \
  X(cuStreamUpdateCaptureDependencies, 11030)          \
  X(cuGraphAddChildGraphNode, 10000)                   \
  X(cuGraphLaunch, 10000)                              \
  X(cuGraphDestroy, 10000)                             \
  X(cuGraphExecDestroy, 10000)                         \
  X(cuUserObjectCreate, 11030)                         \
  X(cuUserObjectRelease, 11030)                        \
  X(cuGraphRetainUserObject, 11030)                    \
  X(cuLibraryLoadData, 12000)                          \
  X(cuLibraryGetKernel, 12000)                         \
  X(cuKernelGetFunction, 12000)                        \
  X(cuFuncGetAttribute, 2020)                          \
  X(cuFuncSetAttribute, 9000)                          \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
  X(cuLaunchHostFunc, 10000)                           \
  X(cuLaunchKernelEx, 11060)

#define KILN_HAS_GRAPH_LOOPS (CUDA_VERSION >= 12040)
#if KILN_HAS_GRAPH_LOOPS
#define KILN_LOOP_FUNCTIONS(X)             \
  X(cuGraphAddNode, 12020)                 \
  X(cuGraphConditionalHandleCreate, 12030) \
  X(cuStreamBeginCaptureToGraph, 12030)
#else
#define KILN_LOOP_FUNCTIONS(X)
#endif

/// In a class whose `api_` is the driver.
#define KILN_CHECK(function, ...) api_.check(api_.call_##function(__VA_ARGS__), #function)

namespace kiln::detail {

struct Driver {
// The prefix keeps cuda.h from renaming the members, as it renames cuMemcpyHtoD to cuMemcpyHtoD_v2.
#define KILN_MEMBER(name, version) PFN_##name##_v##version call_##name = nullptr;
  KILN_DRIVER_FUNCTIONS(KILN_MEMBER)
  KILN_LOOP_FUNCTIONS(KILN_MEMBER)
#undef KILN_MEMBER

  int version = 0;
  bool can_loop = false;
  int gpu_count = 0;
  std::string why_no_gpu;
  int fork_depth = 0;

  /// Throws an Error that says what failed, why, and what to do.
  [[noreturn]] void fail(CUresult result, const char* function,
                         const std::string& context = {}) const;
  void check(CUresult result, const char* function) const {
    if (result != CUDA_SUCCESS) fail(result, function);
  }
};

/// Opens and initialises the driver on first use. Throws if it is broken.
const Driver& driver();

}  // namespace kiln::detail
