// The functions of kiln/sort.hpp within each of many segments, which are given by a width or by
// offsets. With a width, indices count within their row. With offsets, they count in the whole
// vector.
//
// Offsets that do not rise from 0 to the number of keys change nothing, and make the next wait
// throw. A call without a queue waits for that.
#pragma once

#include <kiln/sort.hpp>

namespace kiln {

template <detail::Sortable Keys>
void segmented_sort(Keys&& keys, const Segments& segments, Order order = Order::ascending) {
  detail::sort(nullptr, "segmented_sort", detail::writable_key_of(keys, order), &segments);
}
template <detail::Sortable Keys>
void segmented_sort(Queue& queue, Keys&& keys, const Segments& segments,
                    Order order = Order::ascending) {
  detail::sort(&queue, "segmented_sort", detail::writable_key_of(keys, order), &segments);
}
inline void segmented_sort(const Fields& keys, const Segments& segments) {
  detail::sort(nullptr, "segmented_sort", keys, &segments);
}
inline void segmented_sort(Queue& queue, const Fields& keys, const Segments& segments) {
  detail::sort(&queue, "segmented_sort", keys, &segments);
}

template <detail::Sortable Keys, detail::Movable Values>
void segmented_sort_by_key(Keys&& keys, Values&& values, const Segments& segments,
                           Order order = Order::ascending) {
  detail::sort(nullptr, "segmented_sort_by_key", detail::writable_key_of(keys, order), &segments,
               detail::writable(values));
}
template <detail::Sortable Keys, detail::Movable Values>
void segmented_sort_by_key(Queue& queue, Keys&& keys, Values&& values, const Segments& segments,
                           Order order = Order::ascending) {
  detail::sort(&queue, "segmented_sort_by_key", detail::writable_key_of(keys, order), &segments,
               detail::writable(values));
}

template <detail::Sortable Keys>
[[nodiscard]] DeviceVec<std::int64_t> segmented_argsort(const Keys& keys, const Segments& segments,
                                                        Order order = Order::ascending) {
  return detail::argsort("segmented_argsort", detail::key_of(keys, order), &segments);
}
template <detail::Sortable Keys>
void segmented_argsort(Queue& queue, const Keys& keys, const Segments& segments,
                       View<std::int64_t> indices, Order order = Order::ascending) {
  detail::argsort(&queue, "segmented_argsort", detail::key_of(keys, order), &segments, indices);
}
[[nodiscard]] inline DeviceVec<std::int64_t> segmented_argsort(const Fields& keys,
                                                               const Segments& segments) {
  return detail::argsort("segmented_argsort", keys, &segments);
}
inline void segmented_argsort(Queue& queue, const Fields& keys, const Segments& segments,
                              View<std::int64_t> indices) {
  detail::argsort(&queue, "segmented_argsort", keys, &segments, indices);
}

/// k values and indices for each segment: by default the largest. k may not exceed a width. With
/// offsets, a shorter segment leaves the index -1 in the rest, beside the key that sorts last.
template <detail::Sortable Keys, class T = typename Keys::value_type>
[[nodiscard]] TopK<T> segmented_top_k(const Keys& keys, const Segments& segments, std::size_t k,
                                      Order order = Order::descending) {
  const std::size_t size = detail::top_k_size(segments.count(keys.size()), k);
  TopK<T> top{detail::like(keys, size),
              DeviceVec<std::int64_t>::uninitialized(size, keys.device())};
  detail::top_k(nullptr, "segmented_top_k", detail::key_of(keys, order), &segments, k,
                top.values.view(), top.indices.view());
  return top;
}
template <detail::Sortable Keys>
void segmented_top_k(Queue& queue, const Keys& keys, const Segments& segments, std::size_t k,
                     View<typename Keys::value_type> values, View<std::int64_t> indices,
                     Order order = Order::descending) {
  detail::top_k(&queue, "segmented_top_k", detail::key_of(keys, order), &segments, k, values,
                indices);
}
inline void segmented_top_k(Queue& queue, const Fields& keys, const Segments& segments,
                            std::size_t k, View<std::int64_t> indices) {
  detail::top_k(&queue, "segmented_top_k", keys, &segments, k, {}, indices);
}
[[nodiscard]] inline DeviceVec<std::int64_t> segmented_top_k(const Fields& keys,
                                                             const Segments& segments,
                                                             std::size_t k) {
  const detail::Range& first = detail::first_field("segmented_top_k", keys);
  auto indices = DeviceVec<std::int64_t>::uninitialized(
      detail::top_k_size(segments.count(first.size), k), first.device);
  detail::top_k(nullptr, "segmented_top_k", keys, &segments, k, {}, indices.view());
  return indices;
}

}  // namespace kiln
