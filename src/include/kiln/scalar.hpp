#pragma once

#include <kiln/device_vec.hpp>
#include <optional>

namespace kiln {

/// One value on a device: the result of a reduction, which later kernels read without the host
/// waiting.
template <class T>
class DeviceScalar {
 public:
  using value_type = T;

  DeviceScalar() : DeviceScalar(T{}) {}
  explicit DeviceScalar(Device device) : DeviceScalar(T{}, device) {}
  explicit DeviceScalar(T value, Device device = default_device()) : storage_(1, value, device) {}

  /// Waits for all earlier work on the device.
  [[nodiscard]] T to_host() const {
    T value{};
    storage_.copy_to_host({&value, 1});
    return value;
  }
  void copy_from(Queue& queue, ScalarView<const T> from) { storage_.copy_from(queue, from.view()); }
  void fill(T value) { storage_.fill(value); }
  void fill(Queue& queue, T value) { storage_.fill(queue, value); }

  T* data() { return storage_.data(); }
  const T* data() const { return storage_.data(); }
  View<T> view() { return storage_.view(); }
  View<const T> view() const { return storage_.view(); }
  Device device() const { return storage_.device(); }

 private:
  DeviceVec<T> storage_;
};

namespace detail {
template <class X, class T>
concept OnDevice = Same<X, DeviceScalar<T>, ScalarView<T>, ScalarView<const T>>;
}

/// A scalar argument: a host value, or one on the device that is read when the kernel runs.
template <class T>
struct Scalar {
  template <class U>
    requires(std::is_integral_v<U> || (std::is_floating_point_v<U> && std::is_floating_point_v<T>))
  Scalar(U from) : value(static_cast<T>(from)), excess(detail::excess_of<T>(from)) {}
  template <int ExponentBits>
    requires detail::Same<T, ShortFloat<ExponentBits>>
  Scalar(ShortFloat<ExponentBits> from) : value(from) {}
  Scalar(const detail::OnDevice<T> auto& from) : on_device(from) {}

  T value{};
  std::int8_t excess = 0;  ///< Its sign says on which side of T the given number lay, if outside.
  std::optional<ScalarView<const T>> on_device;
};

/// A scalar argument that converts nothing, where its type alone selects the kernel.
template <class T>
struct ExactScalar : Scalar<T> {
  template <detail::Same<T> U>
  ExactScalar(U from) : Scalar<T>(from) {}
  ExactScalar(const detail::OnDevice<T> auto& from) : Scalar<T>(from) {}
};

}  // namespace kiln
