#pragma once

#include <atomic>
#include <kiln/device.hpp>
#include <mutex>
#include <vector>

#include "runtime/fork.hpp"

namespace kiln::detail {

/// A T for each device, made from it on first use. None is ever destroyed: objects that outlive
/// `main` may still need it.
template <class T>
class PerDevice {
 public:
  static T& of(Device device) {
    if (Entry* entry = find(device)) return entry->value;
    static auto& adding = *new Mutex;
    const std::lock_guard lock(adding);
    if (find(device) == nullptr) head = new Entry{device, T(device), head.load()};
    return find(device)->value;
  }

  /// Those that have one so far.
  static std::vector<Device> devices() {
    std::vector<Device> all;
    for (Entry* entry = head.load(); entry != nullptr; entry = entry->next)
      all.push_back(entry->device);
    return all;
  }

 private:
  struct Entry {
    Device device;
    T value;
    Entry* next;
  };

  static Entry* find(Device device) {
    Entry* entry = head.load();
    while (entry != nullptr && entry->device != device) entry = entry->next;
    return entry;
  }

  static inline constinit std::atomic<Entry*> head = nullptr;
};

template <class T>
T& per_device(Device device) {
  return PerDevice<T>::of(device);
}

}  // namespace kiln::detail
