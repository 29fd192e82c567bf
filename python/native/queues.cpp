#include "python/native/queues.hpp"

#include <vector>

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

}  // namespace

std::shared_ptr<Queue> current_queue(Device device, const Library& library) {
  const auto stream = nb::cast<std::uintptr_t>(call_python(library.stream, device.ordinal));
  auto& entries = queues_of_thread().entries;
  for (const auto& entry : entries) {
    if (entry->device == device && entry->stream == stream) return entry->queue;
  }
  const auto handle = reinterpret_cast<Stream>(stream);  // NOLINT(performance-no-int-to-ptr)
  auto queue = std::make_shared<Queue>(Queue::wrap(handle, device));
  const nb::object owner = call_python(library.stream_owner, device.ordinal);
  if (owner.is_none()) return queue;  // Its maker may destroy the stream once the call is over.
  if (entries.size() == Queues::most) entries.erase(entries.begin());
  entries.emplace_back(new Queues::Entry{device, stream, owner, queue});
  return queue;
}

void forget_queues() { queues_of_thread().entries.clear(); }

}  // namespace kiln::python
