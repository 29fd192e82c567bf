// A libcuda.so.1 for tests. Its memory is the host's and its kernels do nothing, but it counts what
// it has handed out, and fails whichever call it is told to.
#include "tests/driver/stand_in_driver.hpp"

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string_view>

#include "runtime/driver.hpp"

namespace {

struct State {
  std::recursive_mutex mutex;
  StandInControl control;
  std::set<void*> resources;
};

State& state() {
  static auto& all = *new State;
  return all;
}

thread_local int pushed_contexts = 0;
char the_handle;

/// Calls that give something back cannot usefully fail, and are not counted.
CUresult enter(const char* name) {
  const std::string_view call = name;
  for (const char* word : {"Free", "Destroy", "PopCurrent", "ErrorName", "CaptureMode"}) {
    if (call.find(word) != std::string_view::npos) return CUDA_SUCCESS;
  }
  StandInControl& control = state().control;
  const bool persists = control.persistent && control.failed != nullptr && call == control.failed;
  if (control.calls_until_failure-- != 0 && !persists) return CUDA_SUCCESS;
  control.failed = name;
  if (control.result != 0) return static_cast<CUresult>(control.result);
  return call.find("Alloc") != std::string_view::npos ? CUDA_ERROR_OUT_OF_MEMORY
                                                      : CUDA_ERROR_LAUNCH_FAILED;
}

template <class Handle>
void acquire(Handle* handle, std::size_t bytes = 1) {
  void* memory = std::calloc(bytes, 1);
  state().resources.insert(memory);
  *handle = reinterpret_cast<Handle>(memory);
}

// NOLINTBEGIN(performance-no-int-to-ptr)
template <class Handle>
void* pointer(Handle handle) {
  return reinterpret_cast<void*>(handle);
}
// NOLINTEND(performance-no-int-to-ptr)

template <class Handle>
void release(Handle handle) {
  if (state().resources.erase(pointer(handle)) == 0) std::abort();
  std::free(pointer(handle));
}

template <class Handle>
void lend(Handle* handle) {
  *handle = reinterpret_cast<Handle>(&the_handle);
}

/// What each call does when it succeeds. Most do nothing.
template <auto Member>
constexpr auto effect = [](auto...) {};

using kiln::detail::Driver;
#define KILN_EFFECT(name, ...) \
  template <>                  \
  constexpr auto effect<&Driver::call_##name> = __VA_ARGS__

KILN_EFFECT(cuGetErrorName, [](CUresult, const char** name) { *name = "a stand-in error"; });
KILN_EFFECT(cuDriverGetVersion, [](int* version) { *version = 12040; });
KILN_EFFECT(cuDeviceGetCount, [](int* count) { *count = 1; });
KILN_EFFECT(cuDeviceGetAttribute, [](int* value, CUdevice_attribute which, auto) {
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 0 : 9;
});
KILN_EFFECT(cuDevicePrimaryCtxRetain, [](CUcontext* context, auto) { lend(context); });
KILN_EFFECT(cuCtxGetCurrent, [](CUcontext* context) {
  *context = pushed_contexts > 0 ? reinterpret_cast<CUcontext>(&the_handle) : nullptr;
});
KILN_EFFECT(cuCtxPushCurrent, [](auto) { ++pushed_contexts; });
KILN_EFFECT(cuCtxPopCurrent, [](auto) { --pushed_contexts; });
KILN_EFFECT(cuMemPoolCreate, [](CUmemoryPool* pool, auto) { acquire(pool); });
KILN_EFFECT(cuMemPoolDestroy, [](auto pool) { release(pool); });
KILN_EFFECT(cuMemAllocFromPoolAsync,
            [](CUdeviceptr* data, std::size_t bytes, auto...) { acquire(data, bytes); });
KILN_EFFECT(cuMemFreeAsync, [](auto data, auto) { release(data); });
KILN_EFFECT(cuMemHostAlloc, [](void** data, std::size_t bytes, auto) { acquire(data, bytes); });
KILN_EFFECT(cuMemFreeHost, [](auto data) { release(data); });
KILN_EFFECT(cuMemcpyHtoD,
            [](auto to, auto from, auto bytes) { std::memcpy(pointer(to), from, bytes); });
KILN_EFFECT(cuMemcpyDtoH,
            [](auto to, auto from, auto bytes) { std::memcpy(to, pointer(from), bytes); });
KILN_EFFECT(cuMemcpyDtoDAsync, [](auto to, auto from, auto bytes, auto) {
  std::memcpy(pointer(to), pointer(from), bytes);
});
KILN_EFFECT(cuMemsetD8Async,
            [](auto to, auto value, auto bytes, auto) { std::memset(pointer(to), value, bytes); });
KILN_EFFECT(cuStreamCreate, [](CUstream* stream, auto) { acquire(stream); });
KILN_EFFECT(cuStreamDestroy, [](auto stream) { release(stream); });
KILN_EFFECT(cuStreamGetFlags, [](auto, unsigned* flags) { *flags = CU_STREAM_NON_BLOCKING; });
KILN_EFFECT(cuEventCreate, [](CUevent* event, auto) { acquire(event); });
KILN_EFFECT(cuEventDestroy, [](auto event) { release(event); });
KILN_EFFECT(cuStreamEndCapture, [](auto, CUgraph* graph) { acquire(graph); });
KILN_EFFECT(cuGraphDestroy, [](auto graph) { release(graph); });
KILN_EFFECT(cuGraphInstantiateWithFlags, [](CUgraphExec* graph, auto...) { acquire(graph); });
KILN_EFFECT(cuGraphExecDestroy, [](auto graph) { release(graph); });
KILN_EFFECT(cuLibraryLoadData, [](CUlibrary* library, auto...) { lend(library); });

template <auto Member, class... Arguments>
void* entry_point(CUresult (*Driver::*)(Arguments...), const char* its_name) {
  static const char* const name = its_name;
  return reinterpret_cast<void*>(+[](Arguments... arguments) {
    const std::lock_guard lock(state().mutex);
    const CUresult result = enter(name);
    if (result == CUDA_SUCCESS) effect<Member>(arguments...);
    return result;
  });
}

}  // namespace

CUresult cuGetProcAddress_v2(const char* symbol, void** address, int /*version*/,
                             cuuint64_t /*flags*/, CUdriverProcAddressQueryResult* /*status*/) {
#define KILN_ENTRY_POINT(name, version) \
  {#name, entry_point<&Driver::call_##name>(&Driver::call_##name, #name)},
  static const std::map<std::string_view, void*> all = { KILN_DRIVER_FUNCTIONS(KILN_ENTRY_POINT) };
  const char* missing = state().control.missing_symbol;
  *address = missing != nullptr && std::string_view(missing) == symbol ? nullptr : all.at(symbol);
  return CUDA_SUCCESS;
}

StandInControl& stand_in_control() { return state().control; }
std::size_t stand_in_resources() { return state().resources.size() + pushed_contexts; }
