// A libcuda.so.1 for tests. Its memory is the host's and its kernels do nothing, but it counts what
// it has handed out, keeps CUDA's rules for captures, and fails whichever call it is told to.
#include "tests/driver/stand_in_driver.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string_view>

#include "runtime/driver.hpp"
#include "tests/driver/stand_in_captures.hpp"

namespace {

struct State {
  std::recursive_mutex mutex;
  StandInControl control;
  std::set<void*> resources;
  std::map<void*, std::size_t> pinned;
  StandInCaptures captures;
  bool was_reset = false;
};

State& state() {
  static auto& all = *new State;
  return all;
}

StandInCaptures& captures() { return state().captures; }

thread_local int pushed_contexts = 0;
char the_handle;

/// Calls that give something back cannot usefully fail, and are not counted.
CUresult enter(const char* name) {
  const std::string_view call = name;
  if (state().was_reset && call != "cuCtxGetId") std::abort();
  if (!state().control.has_pools && call.find("Pool") != std::string_view::npos)
    return CUDA_ERROR_NOT_SUPPORTED;
  for (const char* word :
       {"Free", "Destroy", "Release", "PopCurrent", "ErrorName", "CaptureMode"}) {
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
  captures().holders.erase(pointer(handle));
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
KILN_EFFECT(cuDriverGetVersion, [](int* version) { *version = 12030; });
KILN_EFFECT(cuDeviceGetCount, [](int* count) { *count = 1; });
KILN_EFFECT(cuDeviceGetAttribute, [](int* value, CUdevice_attribute which, auto) {
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 0 : 9;
  if (which == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)
    *value = state().control.has_pools ? 1 : 0;
});
KILN_EFFECT(cuDeviceGetName,
            [](char* name, int size, auto) { std::strncpy(name, "stand-in", size); });
KILN_EFFECT(cuCtxGetId, [](auto, unsigned long long* id) { *id = state().was_reset ? 2 : 1; });
KILN_EFFECT(cuThreadExchangeStreamCaptureMode,
            [](CUstreamCaptureMode* mode) { std::swap(*mode, StandInCaptures::thread_mode); });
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
KILN_EFFECT(cuMemAlloc, [](CUdeviceptr* data, std::size_t bytes) { acquire(data, bytes); });
KILN_EFFECT(cuMemFree, [](auto data) {
  release(data);
  state().control.is_busy &= !state().control.free_waits;
});
KILN_EFFECT(cuLaunchHostFunc, [](auto...) { state().control.is_busy = true; });
KILN_EFFECT(cuCtxSynchronize, [] { state().control.is_busy = false; });
KILN_EFFECT(cuMemHostAlloc, [](void** data, std::size_t bytes, auto) {
  *data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  state().pinned[*data] = bytes;
});
KILN_EFFECT(cuMemcpyHtoDAsync,
            [](auto to, auto from, auto bytes, auto) { std::memcpy(pointer(to), from, bytes); });
KILN_EFFECT(cuMemcpyDtoHAsync,
            [](auto to, auto from, auto bytes, auto) { std::memcpy(to, pointer(from), bytes); });
KILN_EFFECT(cuMemcpyHtoD,
            [](auto to, auto from, auto bytes) { std::memcpy(pointer(to), from, bytes); });
KILN_EFFECT(cuMemcpyDtoH,
            [](auto to, auto from, auto bytes) { std::memcpy(to, pointer(from), bytes); });
KILN_EFFECT(cuMemcpyDtoDAsync, [](auto to, auto from, auto bytes, auto) {
  std::memcpy(pointer(to), pointer(from), bytes);
});
KILN_EFFECT(cuMemsetD8Async,
            [](auto to, auto value, auto bytes, auto) { std::memset(pointer(to), value, bytes); });
KILN_EFFECT(cuStreamCreate, [](CUstream* stream, auto flags) {
  acquire(stream);
  captures().flags[*stream] = flags;
});
KILN_EFFECT(cuStreamDestroy, [](auto stream) {
  if (const auto capture = captures().open.extract(stream)) release(capture.mapped().graph);
  release(stream);
});
KILN_EFFECT(cuStreamGetFlags,
            [](auto stream, unsigned* flags) { *flags = captures().flags[stream]; });
KILN_EFFECT(cuStreamIsCapturing,
            [](auto stream, auto* status) { *status = captures().status_of(stream); });
KILN_EFFECT(cuStreamGetCaptureInfo, [](auto stream, auto* status, auto* id, auto* graph, auto...) {
  *status = captures().status_of(stream);
  if (id != nullptr) *id = captures().open.at(stream).id;
  if (graph != nullptr) *graph = captures().open.at(stream).graph;
});
KILN_EFFECT(cuEventCreate, [](CUevent* event, auto) { acquire(event); });
KILN_EFFECT(cuEventDestroy, [](auto event) { release(event); });
KILN_EFFECT(cuStreamBeginCapture, [](auto stream, auto mode) {
  CUgraph graph = nullptr;
  acquire(&graph);
  captures().open[stream] = {captures().next_id++, mode, graph};
});
KILN_EFFECT(cuStreamEndCapture, [](auto stream, CUgraph* graph) {
  *graph = captures().open.extract(stream).mapped().graph;
});
KILN_EFFECT(cuUserObjectCreate, [](CUuserObject* object, void* token, CUhostFn destroy, auto...) {
  acquire(object);
  captures().holders[*object].emplace_back(token, destroy);
});
KILN_EFFECT(cuUserObjectRelease, [](auto object, auto) { release(object); });
KILN_EFFECT(cuGraphRetainUserObject, [](auto graph, auto object, auto...) {
  captures().holders[graph].push_back(captures().holders[object].at(0));
});
KILN_EFFECT(cuGraphDestroy, [](auto graph) { release(graph); });
KILN_EFFECT(cuGraphInstantiateWithFlags, [](CUgraphExec* runnable, auto graph, auto) {
  acquire(runnable);
  captures().holders[*runnable] = captures().holders[graph];
});
KILN_EFFECT(cuGraphExecDestroy, [](auto graph) { release(graph); });
KILN_EFFECT(cuLibraryLoadData, [](CUlibrary* library, auto...) { lend(library); });

template <class Argument>
void collect(std::vector<CUstream>& streams, [[maybe_unused]] Argument argument) {
  if constexpr (std::is_same_v<Argument, CUstream>) streams.push_back(argument);
  if constexpr (std::is_same_v<Argument, const CUlaunchConfig*>)
    streams.push_back(argument->hStream);
}

template <auto Member, class... Arguments>
void* entry_point(CUresult (*Driver::*)(Arguments...), const char* its_name) {
  static const char* const name = its_name;
  return reinterpret_cast<void*>(+[](Arguments... arguments) {
    const std::lock_guard lock(state().mutex);
    std::vector<CUstream> streams;
    (collect(streams, arguments), ...);
    CUresult result = enter(name);
    if (result == CUDA_SUCCESS) result = captures().judge(name, streams);
    if (result == CUDA_SUCCESS && name == std::string_view("cuStreamQuery") &&
        state().control.is_busy)
      result = CUDA_ERROR_NOT_READY;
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

void stand_in_reset() {
  state().was_reset = true;
  for (const auto& [data, bytes] : state().pinned) mprotect(data, bytes, PROT_NONE);
}

StandInControl& stand_in_control() { return state().control; }
std::size_t stand_in_resources() { return state().resources.size() + pushed_contexts; }
