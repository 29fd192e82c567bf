#include "runtime/driver.hpp"

#include <dlfcn.h>

#include <atomic>
#include <memory>

#include "runtime/fail.hpp"
#include "runtime/fork.hpp"

namespace kiln::detail {
namespace {

constexpr const char* too_old =
    "; kiln needs an NVIDIA driver for CUDA 12 or later (525 on), or KILN_BACKEND=cpu";

std::string remedy(CUresult result, int driver_version) {
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      return "out of memory; free other data, or work in smaller pieces";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_INVALID_IMAGE:
      return text_of(
          "the driver, for CUDA ", driver_version / 1000, ".", driver_version % 1000 / 10,
          ", may be too old for kernels built with CUDA ", CUDA_VERSION / 1000, ".",
          CUDA_VERSION % 1000 / 10,
          " (CUDA 13 needs driver 580 or later); update the driver, or build kiln with an "
          "older toolkit");
    case CUDA_ERROR_NO_BINARY_FOR_GPU: return "kiln needs a GPU of compute capability 7.5 or later";
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_LAUNCH_FAILED:
      return "a kernel failed, and the process can no longer use this GPU; check that every view "
             "covers live memory of its device, with compute-sanitizer if need be";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return "the driver's library and kernel module differ; reboot, or reinstall the driver";
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
      return "a stream is being captured, and the capture has failed or forbids this; end it";
    default: return "check the GPU with nvidia-smi, or set KILN_BACKEND=cpu";
  }
}

template <class Function>
void resolve(void* library, Function& function, const char* name, int version) {
  const auto find =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"));
  if (find == nullptr) fail("the CUDA driver lacks cuGetProcAddress_v2", too_old);
  void* address = nullptr;
  const CUresult result = find(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  if (result != CUDA_SUCCESS || address == nullptr) fail("the CUDA driver lacks ", name, too_old);
  function = reinterpret_cast<Function>(address);
}

/// The toolkit's stub library answers everything with one error: that is no driver, not a broken
/// one.
bool is_stub(void* library) {
  const auto init = reinterpret_cast<PFN_cuInit_v2000>(dlsym(library, "cuInit"));
  return init != nullptr && init(0) == CUDA_ERROR_STUB_LIBRARY;
}

std::unique_ptr<Driver> open_driver() {
  auto driver = std::make_unique<Driver>();
  driver->fork_depth = fork_depth();
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const std::string cause = dlerror();
    if (!cause.starts_with("libcuda.so.1: cannot open")) {
      fail("the CUDA driver does not load (", cause, "); reinstall it, or set KILN_BACKEND=cpu");
    }
  }
  if (library == nullptr || is_stub(library)) {
    driver->why_no_gpu = "no CUDA driver (libcuda.so.1) was found; install one, or use the CPU";
    return driver;
  }
#define KILN_RESOLVE(name, version) resolve(library, driver->call_##name, #name, version);
  KILN_DRIVER_FUNCTIONS(KILN_RESOLVE)
  driver->why_no_gpu = "the CUDA driver sees no GPU; check CUDA_VISIBLE_DEVICES, or use the CPU";
  const CUresult started = driver->call_cuInit(0);
  if (started == CUDA_ERROR_NO_DEVICE) return driver;
  driver->check(started, "cuInit");
  driver->check(driver->call_cuDriverGetVersion(&driver->version), "cuDriverGetVersion");
  driver->can_loop = KILN_HAS_GRAPH_LOOPS && driver->version >= 12040;
  if (driver->can_loop) {
    KILN_LOOP_FUNCTIONS(KILN_RESOLVE)
  }
#undef KILN_RESOLVE
  driver->check(driver->call_cuDeviceGetCount(&driver->gpu_count), "cuDeviceGetCount");
  return driver;
}

}  // namespace

void Driver::fail(CUresult result, const char* function, const std::string& context) const {
  const char* name = nullptr;
  if (call_cuGetErrorName(result, &name) != CUDA_SUCCESS || name == nullptr)
    name = "an unknown error";
  detail::fail(context, context.empty() ? "" : ": ", function, " failed with ", name, " (",
               static_cast<int>(result), "): ", remedy(result, version));
}

const Driver& driver() {
  // Not a static's own guard: a child of a fork would wait at that for the thread that is opening.
  static constinit std::atomic<const Driver*> opened = nullptr;
  static constinit Mutex opening;
  if (opened != nullptr) return *opened;
  const std::lock_guard lock(opening);
  if (opened == nullptr) opened = open_driver().release();
  return *opened;
}

}  // namespace kiln::detail
