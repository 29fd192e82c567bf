#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "python/native/arrays.hpp"
#include "runtime/queue_state.hpp"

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
  /// On the current stream of the arrays' library. Without one it is null, so that the work comes
  /// after that of every stream.
  Queue* queue() const { return queue_.get(); }

  /// The array must outlive the call.
  Range use(const Array& array, const char* name, bool is_written = false);
  /// Of that shape, or else of the first array's. Pass the array to `give` in the end.
  std::pair<nb::object, Range> make(std::optional<Shape> shape, Type type);
  /// An array of the first one's library, on its device.
  nb::object allocate(Shape shape, Type type) const;
  /// The first `count` elements of what `make` gave, in memory of about their size.
  nb::object head(const nb::object& made, Range range, std::size_t count);

  /// Work that may take long lets other Python threads run. Work on a hash table takes turns.
  template <class Work>
  void run(bool is_long, bool has_table, Work work) {
    const Lending lending(*this);
    std::optional<WithoutGil> released;
    if (is_long || has_table) released.emplace();
    std::unique_lock lock(tables_mutex, std::defer_lock);
    if (has_table) lock.lock();
    work();
  }

  /// Waits if `must`, or if the library has no stream to order its own work by.
  void finish(bool must = false);
  nb::object give(const nb::object& made) const;

  static inline std::mutex tables_mutex;

 private:
  struct Copy {
    detail::Buffer buffer;
    Range back;  ///< Empty for an input.
  };

  /// While it lasts, a queue's large scratch comes from the library's allocator, which can reuse
  /// it.
  class Lending {
   public:
    explicit Lending(Call& call);
    Lending(const Lending&) = delete;
    Lending& operator=(const Lending&) = delete;
    ~Lending();

   private:
    Queue* queue_;
    std::vector<nb::object> lent_;
  };

  Range copy_of(const Range& host, bool is_read, bool is_written);

  const Array& first_;
  const char* name_;
  Device device_;
  std::shared_ptr<Queue> queue_;
  std::vector<Copy> copies_;
};

}  // namespace kiln::python
