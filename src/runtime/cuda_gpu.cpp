// The Gpu interface on CUDA's driver API.
#include <limits>
#include <map>
#include <mutex>

#include "runtime/capture_end.hpp"
#include "runtime/context.hpp"
#include "runtime/drain.hpp"
#include "runtime/fail.hpp"
#include "runtime/fork.hpp"
#include "runtime/gpu.hpp"
#include "runtime/per_device.hpp"

namespace kiln::detail {
namespace {

using Current = PrimaryContext::Current;
using Relaxed = PrimaryContext::Relaxed;

CUdeviceptr address(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(Device device)
      : ordinal_(device.ordinal),
        device_(find_device()),
        properties_(read_properties()),
        context_(device_) {
    const Relaxed relaxed(context_);
    if (attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0) create_pool();
  }

  const GpuProperties& properties() const override { return properties_; }
  void require_context() const override { context_.require(); }

  void* allocate(std::size_t bytes, Stream stream) override {
    return allocate_from(pool_, bytes, stream);
  }

  void free(void* data, Stream stream) noexcept override {
    if (pool_ == nullptr) return free_unpooled(data);
    clean_up([&] { api_.call_cuMemFreeAsync(address(data), stream); });
  }

  void* allocate_unpooled(std::size_t bytes) override {
    return allocate_from(nullptr, bytes, legacy_stream);
  }

  void free_unpooled(void* data) noexcept override {
    clean_up([&] { api_.call_cuMemFree(address(data)); });
  }

  void trim() override {
    const Relaxed relaxed(context_);
    if (pool_ != nullptr) KILN_CHECK(cuMemPoolTrimTo, pool_, 0);
  }

  void* allocate_mapped(std::size_t bytes) override {
    const Relaxed relaxed(context_);
    void* data = nullptr;
    KILN_CHECK(cuMemHostAlloc, &data, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    return data;
  }

  void free_mapped(void* data) noexcept override {
    clean_up([&] {
      drain();
      api_.call_cuMemFreeHost(data);
    });
  }

  void upload(Stream stream, void* to, const void* from, std::size_t bytes) override {
    const Relaxed relaxed(context_);
    if (stream == legacy_stream) KILN_CHECK(cuMemcpyHtoD, address(to), from, bytes);
    else KILN_CHECK(cuMemcpyHtoDAsync, address(to), from, bytes, stream);
  }

  void download(Stream stream, void* to, const void* from, std::size_t bytes) override {
    const Relaxed relaxed(context_);
    if (stream == legacy_stream) KILN_CHECK(cuMemcpyDtoH, to, address(from), bytes);
    else KILN_CHECK(cuMemcpyDtoHAsync, to, address(from), bytes, stream);
  }

  void copy(Stream stream, void* to, const void* from, std::size_t bytes) override {
    const Current current(context_);
    KILN_CHECK(cuMemcpyDtoDAsync, address(to), address(from), bytes, stream);
  }

  void set_bytes(Stream stream, void* to, unsigned char value, std::size_t bytes) override {
    const Current current(context_);
    KILN_CHECK(cuMemsetD8Async, address(to), value, bytes, stream);
  }

  Stream create_stream(bool blocking) override {
    const Relaxed relaxed(context_);
    Stream stream = nullptr;
    KILN_CHECK(cuStreamCreate, &stream, blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
    return stream;
  }

  void destroy_stream(Stream stream) noexcept override {
    clean_up([&] { api_.call_cuStreamDestroy(stream); });
  }

  bool is_blocking(Stream stream) override {
    const Relaxed relaxed(context_);
    unsigned flags = 0;
    KILN_CHECK(cuStreamGetFlags, stream, &flags);
    return (flags & CU_STREAM_NON_BLOCKING) == 0;
  }

  std::uint64_t capture_of(Stream stream) override {
    const Current current(context_);
    CUstreamCaptureStatus status{};
    KILN_CHECK(cuStreamIsCapturing, stream, &status);  // The next call is unsafe in a race.
    if (status == CU_STREAM_CAPTURE_STATUS_NONE) return no_capture;
    cuuint64_t id = 0;
    KILN_CHECK(cuStreamGetCaptureInfo, stream, &status, &id, nullptr, nullptr, nullptr);
    return id;
  }

  bool legacy_is_usable() override {
    const Current current(context_);
    CUstreamCaptureStatus status{};
    const CUresult result = api_.call_cuStreamIsCapturing(legacy_stream, &status);
    if (result != CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) api_.check(result, "cuStreamIsCapturing");
    return result == CUDA_SUCCESS;
  }

  bool is_idle(Stream stream) override {
    const Relaxed relaxed(context_);
    const CUresult result = api_.call_cuStreamQuery(stream);
    if (result != CUDA_ERROR_NOT_READY) api_.check(result, "cuStreamQuery");
    return result == CUDA_SUCCESS;
  }

  void synchronize(Stream stream) override {
    const Relaxed relaxed(context_);
    KILN_CHECK(cuStreamSynchronize, stream);
  }

  void drain() override {
    const Relaxed relaxed(context_);
    drain_();
  }

  void order(Stream waiter, Stream earlier) override {
    const Relaxed relaxed(context_);
    CUevent event = nullptr;
    KILN_CHECK(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    const CUresult recorded = api_.call_cuEventRecord(event, earlier);
    const CUresult waiting =
        recorded == CUDA_SUCCESS ? api_.call_cuStreamWaitEvent(waiter, event, 0) : CUDA_SUCCESS;
    api_.call_cuEventDestroy(event);
    api_.check(recorded, "cuEventRecord");
    api_.check(waiting, "cuStreamWaitEvent");
  }

  void begin_capture(Stream stream) override {
    const Relaxed relaxed(context_);
    KILN_CHECK(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
  }

  void* end_capture(Stream stream) override {
    const Relaxed relaxed(context_);
    CUgraph graph = nullptr;
    KILN_CHECK(cuStreamEndCapture, stream, &graph);
    return graph;
  }

  void* instantiate(void* graph) override {
    const Relaxed relaxed(context_);
    CUgraphExec runnable = nullptr;
    KILN_CHECK(cuGraphInstantiateWithFlags, &runnable, static_cast<CUgraph>(graph), 0);
    return runnable;
  }

  void launch_graph(void* runnable, Stream stream) override {
    const Relaxed relaxed(context_);
    KILN_CHECK(cuGraphLaunch, static_cast<CUgraphExec>(runnable), stream);
  }

  void destroy_graph(void* graph, void* runnable) noexcept override {
    clean_up([&] {
      if (runnable != nullptr) api_.call_cuGraphExecDestroy(static_cast<CUgraphExec>(runnable));
      api_.call_cuGraphDestroy(static_cast<CUgraph>(graph));
    });
  }

  void add_graph(Stream capturing, void* graph) override {
    const Relaxed relaxed(context_);
    CaptureEnd(api_, capturing).add_child(static_cast<CUgraph>(graph));
  }

  bool can_loop() const override { return api_.can_loop; }

  std::uint64_t create_condition(Stream capturing) override {
    const Relaxed relaxed(context_);
    return CaptureEnd(api_, capturing).create_condition();
  }

  void begin_loop(Stream capturing, std::uint64_t condition, Stream body) override {
    const Relaxed relaxed(context_);
    CaptureEnd(api_, capturing).begin_loop(condition, body);
  }

  void call_when_graph_ends(Stream stream, void (*ended)(void*), void* token) override {
    const Relaxed relaxed(context_);
    CUgraph graph = CaptureEnd(api_, stream).graph();
    CUuserObject object = nullptr;
    KILN_CHECK(cuUserObjectCreate, &object, token, ended, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    const CUresult result = api_.call_cuGraphRetainUserObject(graph, object, 1, 0);
    api_.call_cuUserObjectRelease(object, 1);
    api_.check(result, "cuGraphRetainUserObject");
  }

  GpuFunction load(const unsigned char* image, const std::string& name, Geometry first) override {
    const Relaxed relaxed(context_);
    const std::lock_guard lock(libraries_mutex_);
    CUlibrary library = libraries_[image];
    if (library == nullptr)
      KILN_CHECK(cuLibraryLoadData, &library, image, nullptr, nullptr, 0, nullptr, nullptr, 0);
    libraries_[image] = library;
    CUkernel kernel = nullptr;
    CUfunction function = nullptr;
    int source_arch = 0;
    int blocks = 0;
    KILN_CHECK(cuLibraryGetKernel, &kernel, library, name.c_str());
    KILN_CHECK(cuKernelGetFunction, &function, kernel);
    KILN_CHECK(cuFuncGetAttribute, &source_arch, CU_FUNC_ATTRIBUTE_PTX_VERSION, function);
    if (const std::size_t most = std::max(first.shared_bytes, first.most_shared_bytes);
        most >= 47 << 10) {
      KILN_CHECK(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                 static_cast<int>(most));
    }
    KILN_CHECK(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function, first.threads, 0);
    // Graphs can hold overlapping launches from CUDA 12.3 on.
    return {function, source_arch >= 90 && api_.version >= 12030, std::max(blocks, 1)};
  }

  void launch(const GpuFunction& function, Geometry geometry, Stream stream,
              void** parameters) override {
    if (geometry.blocks > std::numeric_limits<int>::max())
      fail("the input is too large for one launch; split it");
    const Current current(context_);
    CUlaunchAttribute how{};
    if (geometry.is_cooperative) {
      how.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
      how.value.cooperative = 1;
    } else {
      how.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
      how.value.programmaticStreamSerializationAllowed = 1;
    }
    const CUlaunchConfig config{static_cast<unsigned>(geometry.blocks),
                                1,
                                1,
                                static_cast<unsigned>(geometry.threads),
                                1,
                                1,
                                static_cast<unsigned>(geometry.shared_bytes),
                                stream,
                                &how,
                                function.overlaps || geometry.is_cooperative ? 1U : 0U};
    KILN_CHECK(cuLaunchKernelEx, &config, static_cast<CUfunction>(function.handle), parameters,
               nullptr);
  }

 private:
  void* allocate_from(CUmemoryPool pool, std::size_t bytes, Stream stream) {
    const Relaxed relaxed(context_);
    CUdeviceptr data = 0;
    const CUresult result = pool != nullptr
                                ? api_.call_cuMemAllocFromPoolAsync(&data, bytes, pool, stream)
                                : api_.call_cuMemAlloc(&data, bytes);
    if (result != CUDA_SUCCESS) {
      api_.fail(result, pool != nullptr ? "cuMemAllocFromPoolAsync" : "cuMemAlloc",
                text_of("cannot allocate ", bytes, " bytes on cuda:", ordinal_));
    }
    return reinterpret_cast<void*>(data);  // NOLINT(performance-no-int-to-ptr)
  }

  /// After a fork, a reset or the driver's own shutdown there is nothing left to give back.
  template <class Release>
  void clean_up(Release release) const noexcept {
    try {
      const Relaxed relaxed(context_);
      release();
    } catch (const std::exception&) {
      return;
    }
  }

  CUdevice find_device() const {
    if (api_.gpu_count == 0) fail("cuda:", ordinal_, " cannot be used: ", api_.why_no_gpu);
    if (ordinal_ < 0 || ordinal_ >= api_.gpu_count)
      fail("cuda:", ordinal_, " does not exist; the GPUs are numbered 0 to ", api_.gpu_count - 1);
    CUdevice device = 0;
    KILN_CHECK(cuDeviceGet, &device, ordinal_);
    return device;
  }

  GpuProperties read_properties() const {
    char name[256] = {};
    KILN_CHECK(cuDeviceGetName, name, sizeof name - 1, device_);
    const int arch = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                     attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    if (arch < 75)
      fail(name, " is too old: kiln needs compute capability 7.5 or later; set KILN_BACKEND=cpu");
    return {
        name, attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), arch,
        static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)),
        static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN))};
  }

  int attribute(CUdevice_attribute which) const {
    int value = 0;
    KILN_CHECK(cuDeviceGetAttribute, &value, which, device_);
    return value;
  }

  /// A pool of our own, which keeps freed memory: the default one returns it at every
  /// synchronisation.
  void create_pool() {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = ordinal_;
    KILN_CHECK(cuMemPoolCreate, &pool_, &properties);
    cuuint64_t threshold = std::numeric_limits<cuuint64_t>::max();
    const CUresult result =
        api_.call_cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
    if (result != CUDA_SUCCESS) api_.call_cuMemPoolDestroy(pool_);
    api_.check(result, "cuMemPoolSetAttribute");
  }

  const Driver& api_ = driver();
  int ordinal_;
  CUdevice device_;
  GpuProperties properties_;
  PrimaryContext context_;
  CUmemoryPool pool_ = nullptr;  ///< Null if the device has none.
  Drain drain_;
  Mutex libraries_mutex_;
  std::map<const unsigned char*, CUlibrary> libraries_;
};

}  // namespace

int count_gpus(std::string& why_none) {
  if (driver().gpu_count == 0) why_none = driver().why_no_gpu;
  return driver().gpu_count;
}

std::optional<int> driver_major() {
  return driver().gpu_count > 0 ? std::optional(driver().version / 1000) : std::nullopt;
}

Gpu& gpu_at(int ordinal) { return per_device<CudaGpu>(Device::cuda(ordinal)); }

}  // namespace kiln::detail
