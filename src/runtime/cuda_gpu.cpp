// The Gpu interface on CUDA's driver API.
#include <atomic>
#include <limits>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/driver.hpp"
#include "runtime/environment.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

#define KILN_CHECK(function, ...) check(api_.call_##function(__VA_ARGS__), #function)

namespace kiln::detail {
namespace {

CUdeviceptr address(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(int ordinal) : ordinal_(ordinal) {
    KILN_CHECK(cuDeviceGet, &device_, ordinal);
    char name[256] = {};
    KILN_CHECK(cuDeviceGetName, name, sizeof name - 1, device_);
    const int arch = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                     attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    properties_ = {name, attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), arch,
                   static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE))};
    if (arch < 75)
      fail(name, " is too old: kiln needs compute capability 7.5 or later; set KILN_BACKEND=cpu");
    KILN_CHECK(cuDevicePrimaryCtxRetain, &context_, device_);
    create_pool();
  }

  const GpuProperties& properties() const override { return properties_; }

  void* allocate(std::size_t bytes) override {
    const Current current(*this);
    const Relaxed relaxed(api_);
    CUdeviceptr data = 0;
    CUresult result = api_.call_cuMemAllocFromPoolAsync(&data, bytes, pool_, legacy_stream);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      trim();
      result = api_.call_cuMemAllocFromPoolAsync(&data, bytes, pool_, legacy_stream);
    }
    if (result != CUDA_SUCCESS)
      api_.fail(result, "cuMemAllocFromPoolAsync",
                join("cannot allocate ", bytes, " bytes on cuda:", ordinal_));
    return reinterpret_cast<void*>(data);  // NOLINT(performance-no-int-to-ptr)
  }

  void free(void* data) noexcept override {
    clean_up([&] {
      const Relaxed relaxed(api_);
      api_.call_cuMemFreeAsync(address(data), legacy_stream);
    });
  }

  void trim() override {
    synchronize(legacy_stream);
    KILN_CHECK(cuMemPoolTrimTo, pool_, 0);
  }

  void* allocate_mapped(std::size_t bytes) override {
    const Current current(*this);
    const Relaxed relaxed(api_);
    void* data = nullptr;
    KILN_CHECK(cuMemHostAlloc, &data, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    return data;
  }

  void free_mapped(void* data) noexcept override {
    clean_up([&] { api_.call_cuMemFreeHost(data); });
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    const Current current(*this);
    KILN_CHECK(cuMemcpyHtoD, address(to), from, bytes);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    const Current current(*this);
    KILN_CHECK(cuMemcpyDtoH, to, address(from), bytes);
  }

  void copy(Stream stream, void* to, const void* from, std::size_t bytes) override {
    const Current current(*this);
    KILN_CHECK(cuMemcpyDtoDAsync, address(to), address(from), bytes, stream);
  }

  void set_bytes(Stream stream, void* to, unsigned char value, std::size_t bytes) override {
    const Current current(*this);
    KILN_CHECK(cuMemsetD8Async, address(to), value, bytes, stream);
  }

  Stream create_stream(bool blocking) override {
    const Current current(*this);
    Stream stream = nullptr;
    KILN_CHECK(cuStreamCreate, &stream, blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
    return stream;
  }

  void destroy_stream(Stream stream) noexcept override {
    clean_up([&] { api_.call_cuStreamDestroy(stream); });
  }

  bool is_blocking(Stream stream) override {
    const Current current(*this);
    unsigned flags = 0;
    KILN_CHECK(cuStreamGetFlags, stream, &flags);
    return (flags & CU_STREAM_NON_BLOCKING) == 0;
  }

  bool is_capturing(Stream stream) override {
    const Current current(*this);
    CUstreamCaptureStatus status{};
    KILN_CHECK(cuStreamIsCapturing, stream, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  bool is_idle(Stream stream) override {
    const Current current(*this);
    const CUresult result = api_.call_cuStreamQuery(stream);
    if (result != CUDA_ERROR_NOT_READY) check(result, "cuStreamQuery");
    return result == CUDA_SUCCESS;
  }

  void synchronize(Stream stream) override {
    const Current current(*this);
    const Relaxed relaxed(api_);
    KILN_CHECK(cuStreamSynchronize, stream);
  }

  void order(Stream waiter, Stream earlier) override {
    const Current current(*this);
    CUevent event = nullptr;
    KILN_CHECK(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    const CUresult recorded = api_.call_cuEventRecord(event, earlier);
    const CUresult waiting =
        recorded == CUDA_SUCCESS ? api_.call_cuStreamWaitEvent(waiter, event, 0) : CUDA_SUCCESS;
    api_.call_cuEventDestroy(event);
    check(recorded, "cuEventRecord");
    check(waiting, "cuStreamWaitEvent");
  }

  void begin_capture(Stream stream) override {
    const Current current(*this);
    KILN_CHECK(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
  }

  void* end_capture(Stream stream) override {
    const Current current(*this);
    CUgraph graph = nullptr;
    KILN_CHECK(cuStreamEndCapture, stream, &graph);
    CUgraphExec runnable = nullptr;
    const CUresult result = api_.call_cuGraphInstantiateWithFlags(&runnable, graph, 0);
    api_.call_cuGraphDestroy(graph);
    check(result, "cuGraphInstantiateWithFlags");
    return runnable;
  }

  void launch_graph(void* graph, Stream stream) override {
    const Current current(*this);
    KILN_CHECK(cuGraphLaunch, static_cast<CUgraphExec>(graph), stream);
  }

  void destroy_graph(void* graph) noexcept override {
    clean_up([&] { api_.call_cuGraphExecDestroy(static_cast<CUgraphExec>(graph)); });
  }

  GpuFunction load(const unsigned char* image, const std::string& name, int threads) override {
    const Current current(*this);
    const Relaxed relaxed(api_);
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
    KILN_CHECK(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function, threads, 0);
    // Graphs can hold overlapping launches from CUDA 12.3 on.
    return {function, source_arch >= 90 && api_.version >= 12030, std::max(blocks, 1)};
  }

  void launch(const GpuFunction& function, Geometry geometry, Stream stream,
              void** parameters) override {
    if (geometry.blocks > std::numeric_limits<int>::max())
      fail("the input is too large for one launch; split it");
    const Current current(*this);
    CUlaunchAttribute overlap{};
    overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    overlap.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{static_cast<unsigned>(geometry.blocks),
                                1,
                                1,
                                static_cast<unsigned>(geometry.threads),
                                1,
                                1,
                                static_cast<unsigned>(geometry.shared_bytes),
                                stream,
                                &overlap,
                                function.overlaps ? 1U : 0U};
    KILN_CHECK(cuLaunchKernelEx, &config, static_cast<CUfunction>(function.handle), parameters,
               nullptr);
  }

 private:
  /// Makes the primary context current, and leaves the caller's as it was.
  class Current {
   public:
    explicit Current(const CudaGpu& gpu) : api_(gpu.api_) {
      gpu.refuse_forked();
      CUcontext current = nullptr;
      gpu.KILN_CHECK(cuCtxGetCurrent, &current);
      if (current == gpu.context_) return;
      gpu.KILN_CHECK(cuCtxPushCurrent, gpu.context_);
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

  /// Lets a call through while the caller captures a stream of their own.
  class Relaxed {
   public:
    explicit Relaxed(const Driver& api) : api_(api) {
      api_.call_cuThreadExchangeStreamCaptureMode(&mode_);
    }
    Relaxed(const Relaxed&) = delete;
    Relaxed& operator=(const Relaxed&) = delete;
    ~Relaxed() { api_.call_cuThreadExchangeStreamCaptureMode(&mode_); }

   private:
    const Driver& api_;
    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  };

  void refuse_forked() const {
    if (api_.fork_depth != fork_depth()) {
      fail(
          "CUDA cannot be used after fork(); use Device::cpu() in the child, or fork before the "
          "first use of a GPU");
    }
  }

  void check(CUresult result, const char* function) const {
    if (result != CUDA_SUCCESS) api_.fail(result, function);
  }

  /// After a fork or the driver's own shutdown there is nothing left to give back.
  template <class Release>
  void clean_up(Release release) const noexcept {
    try {
      const Current current(*this);
      release();
    } catch (const std::exception&) {
      return;
    }
  }

  int attribute(CUdevice_attribute which) const {
    int value = 0;
    KILN_CHECK(cuDeviceGetAttribute, &value, which, device_);
    return value;
  }

  /// A pool of our own, which keeps freed memory: the default one returns it at every
  /// synchronisation.
  void create_pool() {
    const Current current(*this);
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = ordinal_;
    KILN_CHECK(cuMemPoolCreate, &pool_, &properties);
    cuuint64_t threshold = std::numeric_limits<cuuint64_t>::max();
    const CUresult result =
        api_.call_cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
    if (result != CUDA_SUCCESS) api_.call_cuMemPoolDestroy(pool_);
    check(result, "cuMemPoolSetAttribute");
  }

  const Driver& api_ = driver();
  int ordinal_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUmemoryPool pool_ = nullptr;
  GpuProperties properties_;
  std::mutex libraries_mutex_;
  std::map<const unsigned char*, CUlibrary> libraries_;
};

}  // namespace

int count_gpus(std::string& why_none) {
  if (driver().gpu_count == 0) why_none = driver().why_no_gpu;
  return driver().gpu_count;
}

Gpu& gpu_at(int ordinal) {
  const int count = driver().gpu_count;
  if (count == 0) fail("cuda:", ordinal, " cannot be used: ", driver().why_no_gpu);
  if (ordinal < 0 || ordinal >= count)
    fail("cuda:", ordinal, " does not exist; the GPUs are numbered 0 to ", count - 1);
  static auto& gpus = *new std::vector<std::atomic<Gpu*>>(count);
  static auto& opening = *new std::mutex;
  if (Gpu* gpu = gpus[ordinal].load(std::memory_order_acquire)) return *gpu;
  const std::lock_guard lock(opening);
  if (gpus[ordinal] == nullptr) gpus[ordinal] = new CudaGpu(ordinal);
  return *gpus[ordinal];
}

}  // namespace kiln::detail
