#pragma once

#include <atomic>
#include <kiln/device.hpp>
#include <mutex>

#include "runtime/fork.hpp"

namespace kiln::detail {

/// The one T of a device, made from it on first use. It is never destroyed: objects that outlive
/// `main` may still need it.
template <class T>
T& per_device(Device device) {
  struct Entry {
    Device device;
    T value;
    Entry* next;
  };
  static std::atomic<Entry*> head = nullptr;
  const auto find = [&] {
    Entry* entry = head.load();
    while (entry != nullptr && entry->device != device) entry = entry->next;
    return entry;
  };
  if (Entry* entry = find()) return entry->value;
  static auto& adding = *new Mutex;
  const std::lock_guard lock(adding);
  if (find() == nullptr) head = new Entry{device, T(device), head.load()};
  return find()->value;
}

}  // namespace kiln::detail
