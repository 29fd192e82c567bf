#pragma once

#include <kiln/device.hpp>

namespace kiln {

template <class T>
class DeviceScalar;
template <class T>
class View;

/// One value on a device that something else owns, such as `h.at(k)`. It stands wherever a
/// DeviceScalar does. `ScalarView<const T>` only reads.
template <class T>
class ScalarView {
 public:
  using value_type = std::remove_const_t<T>;

  ScalarView() = default;
  /// Wraps foreign memory.
  explicit ScalarView(T* data, Device device) : data_(data), device_(device) {}

  ScalarView(std::conditional_t<std::is_const_v<T>, const DeviceScalar<value_type>&,
                                DeviceScalar<value_type>&>
                 owner)
      : ScalarView(owner.data(), owner.device()) {}
  template <detail::Same<value_type> U>
    requires std::is_const_v<T>
  ScalarView(ScalarView<U> other) : ScalarView(other.data(), other.device()) {}

  T* data() const { return data_; }
  Device device() const { return device_; }

  /// As a range of one element, or of none if it views nothing.
  auto view() const { return View<T>(data_, data_ != nullptr ? 1 : 0, device_); }
  /// Waits for all earlier work on the device.
  [[nodiscard]] value_type to_host() const {
    value_type value{};
    view().copy_to_host({&value, 1});
    return value;
  }

 private:
  T* data_ = nullptr;
  Device device_;
};

}  // namespace kiln
