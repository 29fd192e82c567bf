// Moves values between a device's vectors and memory that another library, such as MPI, uses.
#pragma once

#include <kiln/view.hpp>

namespace kiln::detail {

/// Memory that kernels can read and write, and that can be lent. Its destruction waits for
/// the device.
class KILN_API Parcel {
 public:
  /// For a GPU: whether it is pinned memory of the host, or the GPU's own.
  enum class Place : std::uint8_t { host, device };

  Parcel(std::size_t bytes, Device device, Place place);
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel();

  char* data() const { return data_; }
  std::size_t bytes() const { return bytes_; }

  /// Puts a copy from the host to the GPU on the queue.
  void upload(Queue& queue, void* to) const;

 private:
  char* data_ = nullptr;
  std::size_t bytes_;
  Device device_;
  Place place_;
};

/// to[i] = from[places[i]], for floats; without places, a copy. Nothing is checked.
KILN_API void gather(Queue& queue, const void* from, const std::int64_t* places, const Range& to);

/// Waits for the work of all queues, as a call that names none would on the device.
KILN_API void wait_for_all_queues(Device device);

}  // namespace kiln::detail
