#include "runtime/parcel.hpp"

#include "runtime/basic_steps.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {

Parcel::Parcel(std::size_t bytes, Device device, Place place)
    : bytes_(bytes), device_(device), place_(place) {
  if (bytes == 0) return;
  data_ =
      static_cast<char*>(device.backend == Backend::cpu ? operator new(bytes)
                         : place == Place::host ? gpu_at(device.ordinal).allocate_mapped(bytes)
                                                : gpu_at(device.ordinal).allocate_unpooled(bytes));
}

Parcel::~Parcel() {
  if (data_ == nullptr) return;
  if (device_.backend == Backend::cpu) operator delete(data_);
  else if (place_ == Place::host) gpu_at(device_.ordinal).free_mapped(data_);
  else gpu_at(device_.ordinal).free_unpooled(data_);
}

void Parcel::upload(Queue& queue, void* to) const {
  QueueState& on = queue_on(&queue, device_, "upload");
  on.on_gpu([&](Stream stream) { on.gpu()->upload(stream, to, data_, bytes_); });
}

void gather(Queue& queue, const void* from, const std::int64_t* places, const Range& to) {
  run_step(queue_on(&queue, queue.device(), "gather"), to.size,
           skeleton::Permute{to.data, from, places, to.type == Type::f64});
}

void wait_for_all_queues(Device device) { default_queue(device).wait(); }

}  // namespace kiln::detail
