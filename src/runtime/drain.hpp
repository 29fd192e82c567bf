// Waits for all work on a GPU, if possible without ending the captures that other threads have
// begun.
//
// cuCtxSynchronize is the one call that promises such a wait, and it ends every capture. cuMemFree
// ends none, and NVIDIA's drivers wait in it, but their manual says only that they may. So the
// first drain makes a trial of that, and a driver that fails it gets cuCtxSynchronize.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <thread>

#include "runtime/driver.hpp"
#include "runtime/fork.hpp"

namespace kiln::detail {

class Drain {
 public:
  /// The GPU's context must be current, and the thread in the relaxed capture mode.
  void operator()() {
    if (free_waits()) allocate_and_free();
    else api_.check(api_.call_cuCtxSynchronize(), "cuCtxSynchronize");
  }

 private:
  void allocate_and_free() const {
    CUdeviceptr data = 0;
    KILN_CHECK(cuMemAlloc, &data, 1);
    KILN_CHECK(cuMemFree, data);
  }

  bool free_waits() {
    const std::lock_guard lock(mutex_);
    // The anchor keeps the page of later allocations mapped, which makes them ten times as fast.
    if (anchor_ == 0) KILN_CHECK(cuMemAlloc, &anchor_, 1);
    if (!free_waits_) free_waits_ = free_outlasts_a_busy_stream();
    return *free_waits_;
  }

  /// A stream of our own is held up for far longer than a free takes that does not wait.
  bool free_outlasts_a_busy_stream() const {
    CUstream stream = nullptr;
    KILN_CHECK(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    const auto destroy = [&](CUstream ending) { api_.call_cuStreamDestroy(ending); };
    const std::unique_ptr<CUstream_st, decltype(destroy)> owner(stream, destroy);
    KILN_CHECK(
        cuLaunchHostFunc, stream,
        [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }, nullptr);
    allocate_and_free();
    return api_.call_cuStreamQuery(stream) == CUDA_SUCCESS;
  }

  const Driver& api_ = driver();
  Mutex mutex_;
  CUdeviceptr anchor_ = 0;
  std::optional<bool> free_waits_;
};

}  // namespace kiln::detail
