#include "ranks/halo.hpp"

namespace kiln::detail {

Halo::Halo(const Window& window, Type type)
    : ranks_(window.ranks()),
      places_(window.plan().places),
      type_(type),
      place_(window.device() == Device::cpu() || ranks_.takes_device_memory()
                 ? Parcel::Place::device
                 : Parcel::Place::host),
      outgoing_(places_.size() * size_of(type), window.device(), place_),
      incoming_(window.ghosts().size() * size_of(type), window.device(), place_),
      sends_(messages_for(window.plan().targets, outgoing_.data(), size_of(type))),
      receives_(messages_for(window.plan().sources, incoming_.data(), size_of(type))),
      uploaded_(place_ == Parcel::Place::host ? incoming_.bytes() : 0, 1, window.device()),
      side_(window.device()) {}

const void* Halo::exchange(Queue& queue, const void* x, const Ranks::Work& meanwhile) {
  if (sends_.empty() && receives_.empty()) {
    meanwhile();
    return nullptr;
  }
  gather(queue, x, places_.data(), {outgoing_.data(), places_.size(), type_, queue.device()});
  if (queue.device() == Device::cpu()) {
    ranks_.exchange(sends_, receives_, meanwhile);
    return incoming_.data();
  }
  side_.wait_for(queue);
  meanwhile();   // That only queues the work, and the host then serves the messages.
  side_.wait();  // The values are packed, and the last ghosts have been used.
  ranks_.exchange(sends_, receives_, {});
  if (uploaded_.data() == nullptr) return incoming_.data();
  incoming_.upload(side_, uploaded_.data());
  queue.wait_for(side_);
  return uploaded_.data();
}

}  // namespace kiln::detail
