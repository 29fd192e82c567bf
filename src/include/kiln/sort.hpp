// Stable sorts and the top k of 32- and 64-bit integers and floats. Both zeros are one key, and
// NaNs go last in either order.
#pragma once

#include <kiln/device_vec.hpp>

namespace kiln {

enum class Order : std::uint8_t { ascending, descending };

namespace detail {

KILN_API void sort(Queue* queue, Range keys, const Range* values, Order order);
KILN_API void argsort(Queue* queue, Range keys, Range indices, Order order);
KILN_API void top_k(Queue* queue, Range keys, Range values, Range indices, Order order);

template <class V>
concept Sortable = sizeof(typename std::remove_cvref_t<V>::value_type) >= 4;

template <class V>
Range writable(V& vector) {
  return View<typename V::value_type>(vector);
}

template <class V>
Range readable(const V& vector) {
  return View<const typename V::value_type>(vector);
}

}  // namespace detail

/// `keys` and `values` are vectors or views.
template <detail::Sortable Keys>
void sort(Keys&& keys, Order order = Order::ascending) {
  detail::sort(nullptr, detail::writable(keys), nullptr, order);
}
template <detail::Sortable Keys>
void sort(Queue& queue, Keys&& keys, Order order = Order::ascending) {
  detail::sort(&queue, detail::writable(keys), nullptr, order);
}

/// Sorts the keys, and moves each value with its key.
template <detail::Sortable Keys, detail::Sortable Values>
void sort_by_key(Keys&& keys, Values&& values, Order order = Order::ascending) {
  const detail::Range payload = detail::writable(values);
  detail::sort(nullptr, detail::writable(keys), &payload, order);
}
template <detail::Sortable Keys, detail::Sortable Values>
void sort_by_key(Queue& queue, Keys&& keys, Values&& values, Order order = Order::ascending) {
  const detail::Range payload = detail::writable(values);
  detail::sort(&queue, detail::writable(keys), &payload, order);
}

/// The indices that would sort the keys: `gather(keys, argsort(keys))` is sorted.
template <detail::Sortable Keys>
[[nodiscard]] DeviceVec<std::int64_t> argsort(const Keys& keys, Order order = Order::ascending) {
  auto indices = DeviceVec<std::int64_t>::uninitialized(keys.size(), keys.device());
  detail::argsort(nullptr, detail::readable(keys), indices.view(), order);
  return indices;
}
template <detail::Sortable Keys>
void argsort(Queue& queue, const Keys& keys, View<std::int64_t> indices,
             Order order = Order::ascending) {
  detail::argsort(&queue, detail::readable(keys), indices, order);
}

template <class T>
struct TopK {
  DeviceVec<T> values;
  DeviceVec<std::int64_t> indices;
};

/// The first k keys of a stable sort, with their indices: by default the largest. If there are
/// fewer keys, all of them.
template <detail::Sortable Keys, class T = typename Keys::value_type>
[[nodiscard]] TopK<T> top_k(const Keys& keys, std::size_t k, Order order = Order::descending) {
  if (k > keys.size()) k = keys.size();
  TopK<T> top{DeviceVec<T>::uninitialized(k, keys.device()),
              DeviceVec<std::int64_t>::uninitialized(k, keys.device())};
  detail::top_k(nullptr, detail::readable(keys), top.values.view(), top.indices.view(), order);
  return top;
}
/// k is the length of `values` and of `indices`.
template <detail::Sortable Keys>
void top_k(Queue& queue, const Keys& keys, View<typename Keys::value_type> values,
           View<std::int64_t> indices, Order order = Order::descending) {
  detail::top_k(&queue, detail::readable(keys), values, indices, order);
}

}  // namespace kiln
