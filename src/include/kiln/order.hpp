// What the sorts, merges and joins say about keys. Keys are integers or floats of any width. Both
// zeros are one key, and NaNs go last in either order.
#pragma once

#include <kiln/scalar.hpp>

namespace kiln {

enum class Order : std::uint8_t { ascending, descending };

namespace detail {

template <class V>
using ElementOf = typename std::remove_cvref_t<V>::value_type;

/// A DeviceVec or a View.
template <class V>
concept Vector = Element<ElementOf<V>> &&
                 std::is_convertible_v<const std::remove_cvref_t<V>&, View<const ElementOf<V>>>;
template <class V>
concept Sortable = Vector<V> && !Same<ElementOf<V>, bool>;
/// Values that move with their keys.
template <class V>
concept Movable = Vector<V> && sizeof(ElementOf<V>) >= 4;

/// Further vectors with the elements of V.
template <class V>
using Input = View<const ElementOf<V>>;
template <class V>
using Output = View<ElementOf<V>>;

template <class V>
Range writable(V& vector) {
  return View<ElementOf<V>>(vector);
}

template <class V>
Range readable(const V& vector) {
  return View<const ElementOf<V>>(vector);
}

template <class V>
DeviceVec<ElementOf<V>> like(const V& vector, std::size_t size) {
  return DeviceVec<ElementOf<V>>::uninitialized(size, vector.device());
}

/// The first `count` elements, in memory of about their size.
template <class T>
DeviceVec<T> trimmed(DeviceVec<T> vector, std::size_t count) {
  if (count < vector.size() / 2) return DeviceVec<T>(std::as_const(vector).subview(0, count));
  return Adopt::head(std::move(vector), count);
}

}  // namespace detail

/// One field of a key, which it borrows: see `ascending` and `descending`.
struct Field {
  detail::Range range;
  Order order;
  bool is_writable;
};

/// A key of several fields, such as `{descending(revenue), ascending(date)}`. A field decides only
/// where those before it are equal.
using Fields = std::vector<Field>;
constexpr std::size_t most_key_fields = 16;

template <detail::Sortable Keys>
Field ascending(Keys&& keys) {
  return {detail::readable(keys), Order::ascending,
          std::is_convertible_v<Keys&, View<detail::ElementOf<Keys>>>};
}
template <detail::Sortable Keys>
Field descending(Keys&& keys) {
  Field field = ascending(keys);
  field.order = Order::descending;
  return field;
}

/// A width, for rows of so many keys; or offsets of 32 or 64 bits, which it borrows. Those say
/// where each segment starts and where the last one ends, so they rise from 0 to the number of
/// keys.
struct Segments {
  template <class Integer>
    requires std::is_integral_v<Integer>
  Segments(Integer row_width) : width(static_cast<std::int64_t>(row_width)) {}
  template <detail::Vector Offsets>
    requires detail::Same<detail::ElementOf<Offsets>, std::int32_t, std::int64_t>
  Segments(const Offsets& starts) : Segments(detail::readable(starts)) {}
  explicit Segments(detail::Range starts) : offsets(starts), has_offsets(true) {}

  /// How many there are among so many keys.
  std::size_t count(std::size_t keys) const {
    if (has_offsets) return offsets.size > 0 ? offsets.size - 1 : 0;
    return width > 0 ? keys / static_cast<std::size_t>(width) : 0;
  }

  detail::Range offsets;
  std::int64_t width = 0;
  bool has_offsets = false;
};

}  // namespace kiln
