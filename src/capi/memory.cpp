// Devices, memory and queues.
#include <map>
#include <mutex>

#include "capi/boundary.hpp"
#include "runtime/fork.hpp"
#include "runtime/queue_state.hpp"

using namespace kiln;
using namespace kiln::detail;
using namespace kiln::detail::capi;

namespace {

struct Allocations {
  Mutex mutex;
  std::map<void*, Buffer> buffers;
};

Allocations& allocations() {
  static auto& all = *new Allocations;
  return all;
}

}  // namespace

kiln_status kiln_default_device(int* device) {
  return guarded([&] { given(device, "device") = number_of(default_device()); });
}

kiln_status kiln_gpu_count(int* count) {
  return guarded([&] { given(count, "count") = gpu_count(); });
}

kiln_status kiln_allocate(size_t size, int type, int device, kiln_array* array) {
  return guarded([&] {
    kiln_array& result = given(array, "array");
    Buffer buffer(size, size_of(type_from(type, "type")), device_from(device));
    void* const data = buffer.data();
    fill_new({data, buffer.bytes(), Type::u8, buffer.device()}, 0);
    const std::lock_guard lock(allocations().mutex);
    if (data != nullptr) allocations().buffers.emplace(data, std::move(buffer));
    result = {data, size, type, device};
  });
}

kiln_status kiln_free(kiln_array array) {
  return guarded([&] {
    std::unique_lock lock(allocations().mutex);
    const auto owned = allocations().buffers.extract(array.data);
    lock.unlock();
    if (!owned && array.data != nullptr)
      fail("kiln_free: this memory is not from kiln_allocate, or has been freed already");
  });
}

kiln_status kiln_release_memory(int device) {
  return guarded([&] { release_memory(device_from(device)); });
}

kiln_status kiln_copy(kiln_queue* queue, kiln_array from, kiln_array to) {
  return guarded([&] {
    const Range source = range_from(from, "from");
    copy(queue, source, range_from(to, "to", {source.type}));
  });
}

kiln_status kiln_queue_create(int device, kiln_queue** queue) {
  return guarded([&] {
    kiln_queue*& result = given(queue, "queue");
    result = new kiln_queue{Queue(device_from(device))};
  });
}

kiln_status kiln_queue_wrap(void* stream, int device, kiln_queue** queue) {
  return guarded([&] {
    kiln_queue*& result = given(queue, "queue");
    result = new kiln_queue{Queue::wrap(static_cast<Stream>(stream), device_from(device))};
  });
}

kiln_status kiln_queue_wait(kiln_queue* queue) {
  return guarded([&] { queue != nullptr ? queue->wait() : wait_for_default_queues(); });
}

void kiln_queue_destroy(kiln_queue* queue) { delete queue; }
