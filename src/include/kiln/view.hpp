#pragma once

#include <kiln/memory.hpp>
#include <new>
#include <span>
#include <vector>

namespace kiln {

template <class T>
class Chain;

/// A range of elements on a device that something else owns. `View<const T>` only reads.
template <class T>
class View {
 public:
  using value_type = std::remove_const_t<T>;
  static_assert(
      Element<value_type>,
      "kiln's elements are bool, integers of fixed width, float, double, Float16 and BFloat16");

  View() = default;
  /// Wraps foreign memory, such as that of cudaMalloc or a std::vector.
  View(T* data, std::size_t size, Device device) : data_(data), size_(size), device_(device) {}

  template <detail::Same<value_type> U>
    requires std::is_const_v<T>
  View(View<U> other) : View(other.data(), other.size(), other.device()) {}

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Device device() const { return device_; }

  View subview(std::size_t offset, std::size_t count) const {
    detail::check_subrange(offset, count, size_);
    return {data_ + offset, count, device_};
  }
  View subview(std::size_t offset) const {
    return subview(offset, offset < size_ ? size_ - offset : 0);
  }

  /// One element, as a scalar argument or result.
  ScalarView<T> at(std::size_t index) const {
    return ScalarView<T>(subview(index, 1).data(), device_);
  }

  /// Waits for all earlier work on the device.
  [[nodiscard]] std::vector<value_type> to_host() const {
    using Stored = std::conditional_t<detail::Same<value_type, bool>, std::uint8_t, value_type>;
    std::vector<Stored> values;
    if (size_ > values.max_size()) detail::refuse_host_copy(*this);
    try {
      values.resize(size_);
    } catch (const std::bad_alloc&) {
      detail::refuse_host_copy(*this);
    }
    detail::download(*this, values.data(), size_);
    if constexpr (detail::Same<value_type, bool>) return {values.begin(), values.end()};
    else return values;
  }
  void copy_to_host(std::span<value_type> to) const {
    detail::download(*this, to.data(), to.size());
  }

  void copy_from_host(std::span<const value_type> from) const
    requires(!std::is_const_v<T>)
  {
    detail::upload(*this, from.data(), from.size());
  }

  /// Only the form without a queue copies between devices.
  void copy_from(View<const value_type> from) const
    requires(!std::is_const_v<T>)
  {
    detail::copy(nullptr, from, *this);
  }
  void copy_from(Queue& queue, View<const value_type> from) const
    requires(!std::is_const_v<T>)
  {
    detail::copy(&queue, from, *this);
  }

  void fill(value_type value) const
    requires(!std::is_const_v<T>)
  {
    detail::fill(nullptr, *this, detail::bits_of(value));
  }
  void fill(Queue& queue, value_type value) const
    requires(!std::is_const_v<T>)
  {
    detail::fill(&queue, *this, detail::bits_of(value));
  }

  /// Starts a chain.
  Chain<value_type> iter() const { return Chain<value_type>(*this); }

  operator detail::Range() const {
    return {const_cast<value_type*>(data_), size_, type_of<value_type>, device_};
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
  Device device_;
};

}  // namespace kiln
