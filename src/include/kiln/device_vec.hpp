#pragma once

#include <initializer_list>
#include <kiln/view.hpp>
#include <utility>

namespace kiln {

namespace detail {
struct Adopt;
}

/// A vector that owns memory on a device. It may be destroyed while queued work still uses it: its
/// memory is reused only after that work.
template <class T>
class DeviceVec {
 public:
  using value_type = T;

  DeviceVec() = default;

  /// Filled with zeros.
  explicit DeviceVec(std::size_t size, Device device = default_device())
      : DeviceVec(size, T{}, device) {}
  DeviceVec(std::size_t size, T value, Device device = default_device())
      : DeviceVec(uninitialized(size, device)) {
    detail::fill_new(view(), detail::bits_of(value));
  }
  /// `{3, 7}` could mean two elements or three sevens. Write `from_host({3, 7})` or `(3, 7)`.
  DeviceVec(std::initializer_list<T> values) = delete;
  explicit DeviceVec(View<const T> from) : DeviceVec(from, from.device()) {}
  DeviceVec(View<const T> from, Device device) : DeviceVec(uninitialized(from.size(), device)) {
    copy_from(from);
  }

  [[nodiscard]] static DeviceVec uninitialized(std::size_t size, Device device = default_device()) {
    return DeviceVec(detail::Buffer(size, sizeof(T), device), size);
  }
  [[nodiscard]] static DeviceVec from_host(std::span<const T> values,
                                           Device device = default_device()) {
    DeviceVec result = uninitialized(values.size(), device);
    result.copy_from_host(values);
    return result;
  }
  [[nodiscard]] static DeviceVec from_host(std::initializer_list<T> values,
                                           Device device = default_device()) {
    return from_host(std::span<const T>(values.begin(), values.size()), device);
  }
  [[nodiscard]] static DeviceVec from_host(const std::vector<T>& values,
                                           Device device = default_device())
    requires detail::Same<T, bool>
  {
    const std::vector<std::uint8_t> bytes(values.begin(), values.end());
    DeviceVec result = uninitialized(values.size(), device);
    detail::upload(result.view(), bytes.data(), bytes.size());
    return result;
  }

  DeviceVec(const DeviceVec& other) : DeviceVec(other.view()) {}
  DeviceVec(DeviceVec&& other) noexcept
      : buffer_(std::move(other.buffer_)), size_(std::exchange(other.size_, 0)) {}
  /// If the size and device are the same, the memory stays, and so do views and graphs of it.
  DeviceVec& operator=(const DeviceVec& other) {
    if (this == &other) return *this;
    if (size_ == other.size_ && device() == other.device()) copy_from(other);
    else *this = DeviceVec(other);
    return *this;
  }
  DeviceVec& operator=(DeviceVec&& other) noexcept {
    buffer_ = std::move(other.buffer_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~DeviceVec() = default;

  T* data() { return static_cast<T*>(buffer_.data()); }
  const T* data() const { return static_cast<const T*>(buffer_.data()); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Device device() const { return buffer_.device(); }

  View<T> view() { return {data(), size_, device()}; }
  View<const T> view() const { return {data(), size_, device()}; }
  operator View<T>() & { return view(); }
  operator View<const T>() const& { return view(); }
  View<T> subview(std::size_t offset, std::size_t count) { return view().subview(offset, count); }
  View<const T> subview(std::size_t offset, std::size_t count) const {
    return view().subview(offset, count);
  }
  View<T> subview(std::size_t offset) { return view().subview(offset); }
  View<const T> subview(std::size_t offset) const { return view().subview(offset); }
  ScalarView<T> at(std::size_t index) { return view().at(index); }
  ScalarView<const T> at(std::size_t index) const { return view().at(index); }

  [[nodiscard]] std::vector<T> to_host() const { return view().to_host(); }
  void copy_to_host(std::span<T> to) const { view().copy_to_host(to); }
  void copy_from_host(std::span<const T> from) { view().copy_from_host(from); }
  void copy_from(View<const T> from) { view().copy_from(from); }
  void copy_from(Queue& queue, View<const T> from) { view().copy_from(queue, from); }
  void fill(T value) { view().fill(value); }
  void fill(Queue& queue, T value) { view().fill(queue, value); }

  /// Starts a chain. A chain borrows its vectors, so a temporary cannot start one.
  Chain<T> iter() const& { return view().iter(); }
  Chain<T> iter() const&& = delete;

 private:
  friend struct detail::Adopt;
  DeviceVec(detail::Buffer buffer, std::size_t size) : buffer_(std::move(buffer)), size_(size) {}

  detail::Buffer buffer_;
  std::size_t size_ = 0;
};

namespace detail {
struct Adopt {
  template <class T>
  static DeviceVec<T> vector(Buffer buffer, std::size_t size) {
    return DeviceVec<T>(std::move(buffer), size);
  }
  template <class T>
  static DeviceVec<T> head(DeviceVec<T> whole, std::size_t size) {
    return DeviceVec<T>(std::move(whole.buffer_), size);
  }
};
}  // namespace detail

}  // namespace kiln
