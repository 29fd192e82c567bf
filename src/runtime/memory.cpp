#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <kiln/memory.hpp>
#include <span>

#include "runtime/basic_steps.hpp"
#include "runtime/fail.hpp"
#include "runtime/per_device.hpp"
#include "runtime/step.hpp"

#if KILN_WITH_CUDA
extern "C" const unsigned char kiln_steps_image[];
#endif

namespace kiln::detail {
namespace {

/// Large arrays get huge pages, which spare random accesses most of their TLB misses.
void* allocate_on_host(std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  const bool large = bytes >= 2 * huge_page;
  void* data = nullptr;
  if (posix_memalign(&data, large ? huge_page : 64, bytes) != 0) {
    fail("cannot allocate ", bytes,
         " bytes on cpu: out of memory; free other data, or work in smaller pieces");
  }
  if (large) madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

/// Calls f(offset, bytes) on each thread's share, so that pages land near the threads that use
/// them.
template <class F>
void in_shares(std::size_t bytes, F f) {
  const int threads = threads_for(bytes);
  const std::size_t share = blocks_for(bytes, threads * std::size_t{64}) * 64;
  on_each_thread(threads, [&](abi::i64 thread) {
    const std::size_t offset = std::min(bytes, thread * share);
    f(offset, std::min(share, bytes - offset));
  });
}

void copy_on_host(void* to, const void* from, std::size_t bytes) {
  in_shares(bytes, [&](std::size_t offset, std::size_t count) {
    std::memcpy(static_cast<char*>(to) + offset, static_cast<const char*>(from) + offset, count);
  });
}

void check_lengths(std::size_t from, std::size_t to) {
  if (from != to) fail("cannot copy ", from, " elements into ", to, "; the lengths must be equal");
}

void transfer(Queue* queue, const Range& from, const Range& to, Use read) {
  check_lengths(from.size, to.size);
  if (to.size == 0) return;
  check_memory("copy", "from", from);
  check_memory("copy", "to", to);
  const bool same_device = from.device == to.device;
  if (same_device && from.data != to.data && overlap(from, to))
    fail("copy: the two ranges overlap; copy through another vector");
  if (!same_device && queue != nullptr)
    fail("a queue cannot copy from ", from.device, " to ", to.device,
         "; use copy_from without one");
  const bool up = to.device.backend == Backend::cuda;
  if (!same_device && up && from.device.backend == Backend::cuda) {
    const Buffer staging(to.size, size_of(to.type), Device::cpu());
    download(from, staging.data(), to.size);
    return upload(to, staging.data(), to.size);
  }
  QueueState& on = queue_on(queue, up ? to.device : from.device, "copy");
  on.note(from, read);
  on.note(to, Use::write);
  if (same_device) return copy_bytes(on, to.data, from.data, to.bytes());
  on.on_gpu([&](Stream stream) {
    if (up) on.gpu()->upload(stream, to.data, from.data, to.bytes());
    else on.gpu()->download(stream, to.data, from.data, to.bytes());
  });
}

void fill_on(QueueState& queue, const Range& range, std::uint64_t bits) {
  check_memory("fill", "view", range);
  queue.note(range, Use::write);
  const std::size_t width = size_of(range.type);
  if (bits == 0 || width == 1)
    set_bytes(queue, range.data, static_cast<unsigned char>(bits), range.bytes());
  else run_step(queue, range.size, skeleton::Fill{range.data, bits, int(width)}, width);
}

}  // namespace

const unsigned char* steps_image() {
#if KILN_WITH_CUDA
  return kiln_steps_image;
#else
  return nullptr;
#endif
}

Buffer::Buffer(std::size_t count, std::size_t element_bytes, Device device) : device_(device) {
  if (__builtin_mul_overflow(count, element_bytes, &bytes_) || bytes_ >> 56 != 0) {
    fail("cannot allocate ", count, " elements on ", device,
         ": no memory is that large; check the size");
  }
  auto* gpu = device.backend == Backend::cuda ? &per_device<StreamOrder>(device) : nullptr;
  if (bytes_ == 0) return;
  Capture::collect_ended();
  data_ = gpu != nullptr ? gpu->allocate(bytes_) : allocate_on_host(bytes_);
}

Buffer::Buffer(Buffer&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)),
      bytes_(std::exchange(other.bytes_, 0)),
      device_(other.device_) {}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  Buffer taken(std::move(other));
  std::swap(data_, taken.data_);
  std::swap(bytes_, taken.bytes_);
  std::swap(device_, taken.device_);
  return *this;
}

Buffer::~Buffer() {
  if (data_ != nullptr) Capture::notice_free(*this);
  if (data_ == nullptr) return;
  if (device_.backend == Backend::cpu) std::free(data_);
  else per_device<StreamOrder>(device_).free(data_, bytes_);
}

void check_memory(const char* caller, const char* name, const Range& range) {
  if (range.size >> 56 != 0)
    fail(caller, ": '", name, "' has ", range.size,
         " elements, and no memory is that large; check that its size is not negative");
  if (range.data == nullptr && range.size > 0)
    fail(caller, ": '", name, "' has no memory; it is null or was moved from");
  if ((reinterpret_cast<std::uintptr_t>(range.data) & (size_of(range.type) - 1)) != 0)
    fail(caller, ": '", name, "' is not aligned for ", range.type);
}

void set_bytes(QueueState& queue, void* to, unsigned char value, std::size_t bytes) {
  if (bytes == 0) return;
  // Unlike a memset, a kernel overlaps the launches around it.
  constexpr std::size_t most_set_by_kernel = 16 << 20;
  if (queue.gpu() != nullptr && bytes <= most_set_by_kernel) {
    return run_step(queue, blocks_for(reinterpret_cast<std::uintptr_t>(to) % 16 + bytes, 16),
                    skeleton::SetBytes{static_cast<abi::u8*>(to), abi::i64(bytes), value});
  }
  if (queue.gpu() != nullptr)
    return queue.on_gpu([&](Stream stream) { queue.gpu()->set_bytes(stream, to, value, bytes); });
  queue.on_cpu([=] {
    in_shares(bytes, [&](std::size_t offset, std::size_t count) {
      std::memset(static_cast<char*>(to) + offset, value, count);
    });
  });
}

void copy_bytes(QueueState& queue, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0 || to == from) return;
  if (queue.gpu() != nullptr)
    return queue.on_gpu([&](Stream stream) { queue.gpu()->copy(stream, to, from, bytes); });
  queue.on_cpu([=] { copy_on_host(to, from, bytes); });
}

void upload(Range to, const void* from, std::size_t size) {
  transfer(nullptr, {const_cast<void*>(from), size, to.type, Device::cpu()}, to, Use::read_by_host);
}

void download(Range from, void* to, std::size_t size) {
  transfer(nullptr, from, {to, size, from.type, Device::cpu()}, Use::read_by_host);
  if (from.type == Type::boolean) {  // Foreign memory may hold any byte for true.
    for (std::uint8_t& byte : std::span(static_cast<std::uint8_t*>(to), size)) byte = byte != 0;
  }
  default_queue(from.device).faults().report();
}

void copy(Queue* queue, Range from, Range to) {
  const bool leaves = from.device != to.device;
  transfer(queue, from, to, leaves ? Use::read_by_host : Use::read);
  if (leaves) default_queue(from.device).faults().report();
}

void fill(Queue* queue, Range range, std::uint64_t bits) {
  if (range.size > 0) fill_on(queue_on(queue, range.device, "fill"), range, bits);
}

void fill_new(Range range, std::uint64_t bits) {
  if (range.size > 0) fill_on(default_queue(range.device, Legacy::fresh), range, bits);
}

void refuse_host_copy(Range from) {
  fail("cannot allocate ", from.bytes(),
       " bytes on the host: out of memory; copy a subview at a time");
}

void check_subrange(std::size_t offset, std::size_t count, std::size_t size) {
  if (offset > size || count > size - offset) {
    fail("a subview of ", count, " elements at offset ", offset, " does not fit in ", size,
         " elements");
  }
}

}  // namespace kiln::detail
