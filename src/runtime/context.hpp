// The context that kiln shares with CUDA's runtime API, and how a call enters it.
#pragma once

#include "runtime/driver.hpp"
#include "runtime/fail.hpp"
#include "runtime/fork.hpp"

namespace kiln::detail {

/// Puts this thread in the capture mode that forbids nothing.
class RelaxedMode {
 public:
  explicit RelaxedMode(const Driver& api) : api_(api), exchanged_(exchange()) {}
  RelaxedMode(const RelaxedMode&) = delete;
  RelaxedMode& operator=(const RelaxedMode&) = delete;
  ~RelaxedMode() {
    if (exchanged_) exchange();
  }

 private:
  bool exchange() { return api_.call_cuThreadExchangeStreamCaptureMode(&mode_) == CUDA_SUCCESS; }

  const Driver& api_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool exchanged_;
};

class PrimaryContext {
 public:
  explicit PrimaryContext(CUdevice device) {
    const RelaxedMode mode(api_);
    api_.check(api_.call_cuDevicePrimaryCtxRetain(&handle_, device), "cuDevicePrimaryCtxRetain");
    api_.check(api_.call_cuCtxGetId(handle_, &id_), "cuCtxGetId");
  }

  /// Throws if the context has gone, with every stream and allocation that was made in it.
  void require() const {
    if (api_.fork_depth != fork_depth()) {
      fail(
          "CUDA cannot be used after fork(); use Device::cpu() in the child, or fork before the "
          "first use of a GPU");
    }
    unsigned long long id = 0;
    const CUresult result = api_.call_cuCtxGetId(handle_, &id);
    if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED || (result == CUDA_SUCCESS && id != id_)) {
      fail(
          "this GPU has been reset, and kiln's memory and streams with it; call cudaDeviceReset "
          "only when the program is done with kiln");
    }
    api_.check(result, "cuCtxGetId");
  }

  /// Makes it current, and leaves the caller's context as it was. That is enough to queue work.
  class Current {
   public:
    explicit Current(const PrimaryContext& context) : api_(context.api_) {
      context.require();
      CUcontext current = nullptr;
      api_.check(api_.call_cuCtxGetCurrent(&current), "cuCtxGetCurrent");
      if (current == context.handle_) return;
      api_.check(api_.call_cuCtxPushCurrent(context.handle_), "cuCtxPushCurrent");
      pushed_ = true;
    }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
      CUcontext popped = nullptr;
      if (pushed_) api_.call_cuCtxPopCurrent(&popped);
    }

   private:
    const Driver& api_;
    bool pushed_ = false;
  };

  /// For every other call. In a thread's usual mode, many of them end the captures of all threads.
  class Relaxed {
   public:
    explicit Relaxed(const PrimaryContext& context) : current_(context), mode_(context.api_) {}

   private:
    Current current_;
    RelaxedMode mode_;
  };

 private:
  const Driver& api_ = driver();
  CUcontext handle_ = nullptr;
  unsigned long long id_ = 0;
};

}  // namespace kiln::detail
