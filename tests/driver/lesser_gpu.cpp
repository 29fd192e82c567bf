#include "tests/driver/lesser_gpu.hpp"

#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstdlib>
#include <string_view>

namespace kiln::test {
namespace {

PFN_cuGetProcAddress_v12000 find_function;
PFN_cuDriverGetVersion_v2020 get_version;
PFN_cuDeviceGetAttribute_v2000 get_attribute;
PFN_cuFuncGetAttribute_v2020 get_function_attribute;
PFN_cuFuncSetAttribute_v9000 set_function_attribute;
PFN_cuLaunchKernelEx_v11060 launch_kernel;

bool fits(CUfunction function, int dynamic_bytes) {
  const int most = lesser_gpu().shared_bytes;
  int static_bytes = 0;
  if (most > 0)
    get_function_attribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
  return most == 0 || static_bytes + dynamic_bytes <= most;
}

CUresult lesser_version(int* version) {
  const CUresult result = get_version(version);
  if (!lesser_gpu().has_loops) *version = 12030;
  return result;
}

CUresult lesser_attribute(int* value, CUdevice_attribute which, CUdevice device) {
  const CUresult result = get_attribute(value, which, device);
  const LesserGpu& gpu = lesser_gpu();
  if (which == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED && !gpu.has_pools) *value = 0;
  if (which == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN && gpu.shared_bytes > 0)
    *value = gpu.shared_bytes;
  return result;
}

CUresult lesser_function_attribute(CUfunction function, CUfunction_attribute which, int value) {
  if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && !fits(function, value))
    return CUDA_ERROR_INVALID_VALUE;
  return set_function_attribute(function, which, value);
}

CUresult lesser_launch(const CUlaunchConfig* config, CUfunction function, void** parameters,
                       void** extra) {
  if (!fits(function, static_cast<int>(config->sharedMemBytes))) return CUDA_ERROR_INVALID_VALUE;
  if (!lesser_gpu().cooperates && config->numAttrs > 0 &&
      config->attrs->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
    return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
  return launch_kernel(config, function, parameters, extra);
}

/// Keeps the driver's function in `real`, and hands out `ours` in its place.
template <class Function>
void stand_before(void** address, Function& real, Function ours) {
  real = reinterpret_cast<Function>(*address);
  if (real != nullptr) *address = reinterpret_cast<void*>(ours);
}

CUresult find_lesser(const char* symbol, void** address, int version, cuuint64_t flags,
                     CUdriverProcAddressQueryResult* status) {
  const CUresult result = find_function(symbol, address, version, flags, status);
  const std::string_view name = symbol;
  if (name == "cuDriverGetVersion") stand_before(address, get_version, lesser_version);
  if (name == "cuDeviceGetAttribute") stand_before(address, get_attribute, lesser_attribute);
  if (name == "cuFuncSetAttribute")
    stand_before(address, set_function_attribute, lesser_function_attribute);
  if (name == "cuLaunchKernelEx") stand_before(address, launch_kernel, lesser_launch);
  if (name == "cuFuncGetAttribute")
    get_function_attribute = reinterpret_cast<PFN_cuFuncGetAttribute_v2020>(*address);
  return result;
}

}  // namespace

LesserGpu& lesser_gpu() {
  static LesserGpu gpu =
      std::getenv("KILN_TEST_LESSER_GPU") != nullptr
          ? LesserGpu{.has_pools = false, .has_loops = false, .shared_bytes = 64 << 10}
          : LesserGpu{};
  return gpu;
}

}  // namespace kiln::test

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" void* __real_dlsym(void* library, const char* symbol);

extern "C" void* __wrap_dlsym(void* library, const char* symbol) {
  using namespace kiln::test;
  void* address = __real_dlsym(library, symbol);
  if (std::string_view(symbol) == "cuGetProcAddress_v2")
    stand_before(&address, find_function, find_lesser);
  return address;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
