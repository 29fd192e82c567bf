// Untyped memory, for the containers to build on. Nothing here is public.
#pragma once

#include <kiln/queue.hpp>

namespace kiln::detail {

class KILN_API Buffer {
 public:
  Buffer() = default;
  Buffer(std::size_t count, std::size_t element_bytes, Device device);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  void* data() const { return data_; }
  std::size_t bytes() const { return bytes_; }
  Device device() const { return device_; }

 private:
  void* data_ = nullptr;
  std::size_t bytes_ = 0;
  Device device_;
};

/// A typed range with its type erased.
struct Range {
  void* data = nullptr;
  std::size_t size = 0;
  Type type = Type::u8;
  Device device;

  std::size_t bytes() const { return size * size_of(type); }
};

KILN_API void upload(Range to, const void* from, std::size_t size);
KILN_API void download(Range from, void* to, std::size_t size);
/// A null queue stands for the default stream, here and in every other untyped call.
KILN_API void copy(Queue* queue, Range from, Range to);
KILN_API void fill(Queue* queue, Range range, std::uint64_t bits);
/// For memory that nothing has used yet, and that so need not wait for any queue.
KILN_API void fill_new(Range range, std::uint64_t bits);
[[noreturn]] KILN_API void refuse_host_copy(Range from);
KILN_API void check_subrange(std::size_t offset, std::size_t count, std::size_t size);

}  // namespace kiln::detail
