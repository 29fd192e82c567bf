#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "python/native/arrays.hpp"

namespace kiln::python {

/// One call from Python: its device, its queue, and the library whose arrays it gives back.
class Call {
 public:
  /// `home` is the device of a matrix or table that takes part. Arrays on the CPU are copied there
  /// and back.
  Call(const Array& first, const char* name, std::optional<Device> home = {});

  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  Device device() const { return device_; }
  Queue& queue() const { return *queue_; }

  /// The array must outlive the call.
  Range use(const Array& array, const char* name, bool is_written = false);
  /// Of that shape, or else of the first array's. Pass the array to `give` in the end.
  std::pair<nb::object, Range> make(std::optional<Shape> shape, Type type);

  /// Work that may take long lets other Python threads run. Work on a hash table takes turns.
  template <class Work>
  void run(bool is_long, bool has_table, Work work) {
    std::optional<nb::gil_scoped_release> released;
    if (is_long || has_table) released.emplace();
    std::unique_lock lock(tables_mutex, std::defer_lock);
    if (has_table) lock.lock();
    work();
  }

  /// Waits if `must`, or if the library has no stream to order its own work by.
  void finish(bool must = false);
  nb::object give(const nb::object& made, bool is_scalar = false) const;

  static inline std::mutex tables_mutex;

 private:
  struct Copy {
    detail::Buffer buffer;
    Range back;  ///< Empty for an input.
  };
  Range copy_of(const Range& host, bool is_read, bool is_written);

  const Array& first_;
  const char* name_;
  Device device_;
  std::shared_ptr<Queue> queue_;
  std::vector<Copy> copies_;
};

}  // namespace kiln::python
