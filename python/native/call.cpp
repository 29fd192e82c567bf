#include "python/native/call.hpp"

#include <algorithm>

#include "runtime/queue_state.hpp"

namespace kiln::python {
namespace {

/// A queue keeps its scratch from call to call, so a thread keeps those of its latest streams.
struct Queues {
  static constexpr std::size_t most = 8;
  struct Entry {
    Device device;
    std::uintptr_t stream;
    nb::object owner;  ///< It keeps the stream alive, and so ends after the queue.
    std::shared_ptr<Queue> queue;
  };
  std::vector<std::unique_ptr<Entry>> entries;
};

/// They lie in Python's own state of the thread, which ends while it still holds the GIL.
Queues& queues_of_thread() {
  static const nb::handle key = nb::str("kiln.queues").release();
  const auto state = nb::borrow<nb::dict>(PyThreadState_GetDict());
  if (!state.contains(key))
    state[key] =
        nb::capsule(new Queues, [](void* ending) noexcept { delete static_cast<Queues*>(ending); });
  return *static_cast<Queues*>(nb::borrow<nb::capsule>(state[key]).data());
}

std::shared_ptr<Queue> queue_for(Device device, const Library& library, bool has_stream) {
  const auto stream = has_stream ? nb::cast<std::uintptr_t>(library.stream(device.ordinal)) : 0;
  auto& entries = queues_of_thread().entries;
  for (const auto& entry : entries) {
    if (entry->device == device && entry->stream == stream) return entry->queue;
  }
  if (entries.size() == Queues::most) entries.erase(entries.begin());
  const auto handle = reinterpret_cast<Stream>(stream);  // NOLINT(performance-no-int-to-ptr)
  auto queue = std::make_shared<Queue>(device == Device::cpu() ? Queue(device)
                                                               : Queue::wrap(handle, device));
  entries.emplace_back(new Queues::Entry{
      device, stream, has_stream ? library.stream_owner(device.ordinal) : nb::none(), queue});
  return queue;
}

bool has_stream(const Array& array) {
  return array.range.device != Device::cpu() && !array.library->stream.is_none();
}

}  // namespace

Call::Call(const Array& first, const char* name, std::optional<Device> home)
    : first_(first), name_(name), device_(home.value_or(first.range.device)) {
  if (first.range.device != device_ && first.range.device != Device::cpu())
    wrong_value("'", name, "' is on ", first.range.device, " but the matrix or table is on ",
                device_);
  queue_ = queue_for(device_, *first.library, has_stream(first));
}

Range Call::copy_of(const Range& host, bool is_read, bool is_written) {
  copies_.push_back(
      {detail::Buffer(host.size, size_of(host.type), device_), is_written ? host : Range{}});
  const Range there{copies_.back().buffer.data(), host.size, host.type, device_};
  if (is_read) detail::copy(nullptr, host, there);
  return there;
}

Range Call::use(const Array& array, const char* name, bool is_written) {
  const Device place = array.range.device;
  if (place != first_.range.device)
    wrong_value("'", name, "' is on ", place, " but '", name_, "' is on ", first_.range.device,
                "; copy it there first");
  if (place != Device::cpu() && !array.library->stream.is(first_.library->stream))
    wrong_type("'", name, "' and '", name_,
               "' are of different libraries, whose streams differ; convert one with from_dlpack");
  return place == device_ ? array.range : copy_of(array.range, true, is_written);
}

std::pair<nb::object, Range> Call::make(std::optional<Shape> shape, Type type) {
  const Library& library = *first_.library;
  nb::object made;
  Range range{nullptr, 1, type, first_.range.device};
  if (library.empty.is_none()) {
    for (const std::int64_t size : shape.value_or(first_.shape())) range.size *= size;
    detail::Buffer buffer(std::max<std::size_t>(range.size, 1), size_of(type), range.device);
    range.data = buffer.data();
    made = export_buffer(std::move(buffer), shape.value_or(first_.shape()), type);
  } else {
    made = !shape && type == first_.range.type
               ? library.empty(first_.object)
               : library.empty(first_.object, tuple_of(shape.value_or(first_.shape())),
                               static_cast<int>(type));
    range = import_array(made, "the result").range;
  }
  return {made, range.device == device_ ? range : copy_of(range, false, true)};
}

void Call::finish(bool must) {
  if (!must && has_stream(first_)) return;
  if (detail::Access::state(*queue_).is_capturing()) return;
  run(device_ != Device::cpu(), false, [&] {
    queue_->wait();
    for (const Copy& copy : copies_) {
      if (copy.back.size > 0)
        detail::copy(nullptr, {copy.buffer.data(), copy.back.size, copy.back.type, device_},
                     copy.back);
    }
  });
}

nb::object Call::give(const nb::object& made, bool is_scalar) const {
  const Library& library = *first_.library;
  const bool converts = library.empty.is_none() || is_scalar;
  return converts && !library.adopt.is_none() ? library.adopt(first_.object, made) : made;
}

}  // namespace kiln::python
