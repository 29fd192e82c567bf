// Merges and set operations of two vectors that are sorted in `order`. An input that is not makes
// the next wait throw. A call without a queue waits for that.
#pragma once

#include <kiln/order.hpp>

namespace kiln {
namespace detail {

struct MergeLists {
  Range a;
  Range b;
  Range out;
};

enum class SetOperation : std::uint8_t { unite, intersect, subtract, differ };

KILN_API void merge(Queue* queue, const MergeLists& keys, const MergeLists* values, Order order);
KILN_API void set_operation(Queue* queue, SetOperation operation, const MergeLists& keys,
                            Range count, Order order);
KILN_API std::size_t most_keys_of(SetOperation operation, std::size_t a, std::size_t b);

template <class T>
DeviceVec<T> room_beside(View<const T> a, View<const T> b, std::size_t size) {
  return like(a.empty() ? b : a, size);
}

template <class T>
DeviceVec<T> set_operation(SetOperation operation, View<const T> a, View<const T> b, Order order) {
  DeviceVec<T> out = room_beside(a, b, most_keys_of(operation, a.size(), b.size()));
  DeviceScalar<std::int64_t> count(out.device());
  set_operation(nullptr, operation, {a, b, out.view()}, count.view(), order);
  return trimmed(std::move(out), static_cast<std::size_t>(count.to_host()));
}

}  // namespace detail

/// Stable: among equal keys, those of `a` come first.
template <detail::Sortable Keys, class T = detail::ElementOf<Keys>>
[[nodiscard]] DeviceVec<T> merge(const Keys& a, detail::Input<Keys> b,
                                 Order order = Order::ascending) {
  DeviceVec<T> out = detail::room_beside<T>(a, b, a.size() + b.size());
  detail::merge(nullptr, {detail::readable(a), b, out.view()}, nullptr, order);
  return out;
}
template <detail::Sortable Keys>
void merge(Queue& queue, const Keys& a, detail::Input<Keys> b, detail::Output<Keys> out,
           Order order = Order::ascending) {
  detail::merge(&queue, {detail::readable(a), b, out}, nullptr, order);
}

template <class K, class V>
struct Merged {
  DeviceVec<K> keys;
  DeviceVec<V> values;
};

/// Each value, of 32 or 64 bits, moves with its key.
template <detail::Sortable Keys, detail::Movable Values, class K = detail::ElementOf<Keys>,
          class V = detail::ElementOf<Values>>
[[nodiscard]] Merged<K, V> merge_by_key(const Keys& a, const Values& a_values,
                                        detail::Input<Keys> b, detail::Input<Values> b_values,
                                        Order order = Order::ascending) {
  const std::size_t size = a.size() + b.size();
  Merged<K, V> out{detail::room_beside<K>(a, b, size),
                   detail::room_beside<V>(a_values, b_values, size)};
  const detail::MergeLists values{detail::readable(a_values), b_values, out.values.view()};
  detail::merge(nullptr, {detail::readable(a), b, out.keys.view()}, &values, order);
  return out;
}
template <detail::Sortable Keys, detail::Movable Values>
void merge_by_key(Queue& queue, const Keys& a, const Values& a_values, detail::Input<Keys> b,
                  detail::Input<Values> b_values, detail::Output<Keys> keys,
                  detail::Output<Values> values, Order order = Order::ascending) {
  const detail::MergeLists moved{detail::readable(a_values), b_values, values};
  detail::merge(&queue, {detail::readable(a), b, keys}, &moved, order);
}

// Set operations count repeated keys as the C++ standard library does. Each says what becomes of a
// key that stands m times in `a` and n times in `b`. In the queue form, `out` has room for the
// longest result that inputs of these lengths can give, and `count` says how much is written.

/// max(m, n) copies.
template <detail::Sortable Keys, class T = detail::ElementOf<Keys>>
[[nodiscard]] DeviceVec<T> set_union(const Keys& a, detail::Input<Keys> b,
                                     Order order = Order::ascending) {
  return detail::set_operation<T>(detail::SetOperation::unite, a, b, order);
}
template <detail::Sortable Keys>
void set_union(Queue& queue, const Keys& a, detail::Input<Keys> b, detail::Output<Keys> out,
               ScalarView<std::int64_t> count, Order order = Order::ascending) {
  detail::set_operation(&queue, detail::SetOperation::unite, {detail::readable(a), b, out},
                        count.view(), order);
}

/// min(m, n) copies.
template <detail::Sortable Keys, class T = detail::ElementOf<Keys>>
[[nodiscard]] DeviceVec<T> set_intersection(const Keys& a, detail::Input<Keys> b,
                                            Order order = Order::ascending) {
  return detail::set_operation<T>(detail::SetOperation::intersect, a, b, order);
}
template <detail::Sortable Keys>
void set_intersection(Queue& queue, const Keys& a, detail::Input<Keys> b, detail::Output<Keys> out,
                      ScalarView<std::int64_t> count, Order order = Order::ascending) {
  detail::set_operation(&queue, detail::SetOperation::intersect, {detail::readable(a), b, out},
                        count.view(), order);
}

/// max(m - n, 0) copies.
template <detail::Sortable Keys, class T = detail::ElementOf<Keys>>
[[nodiscard]] DeviceVec<T> set_difference(const Keys& a, detail::Input<Keys> b,
                                          Order order = Order::ascending) {
  return detail::set_operation<T>(detail::SetOperation::subtract, a, b, order);
}
template <detail::Sortable Keys>
void set_difference(Queue& queue, const Keys& a, detail::Input<Keys> b, detail::Output<Keys> out,
                    ScalarView<std::int64_t> count, Order order = Order::ascending) {
  detail::set_operation(&queue, detail::SetOperation::subtract, {detail::readable(a), b, out},
                        count.view(), order);
}

/// |m - n| copies.
template <detail::Sortable Keys, class T = detail::ElementOf<Keys>>
[[nodiscard]] DeviceVec<T> set_symmetric_difference(const Keys& a, detail::Input<Keys> b,
                                                    Order order = Order::ascending) {
  return detail::set_operation<T>(detail::SetOperation::differ, a, b, order);
}
template <detail::Sortable Keys>
void set_symmetric_difference(Queue& queue, const Keys& a, detail::Input<Keys> b,
                              detail::Output<Keys> out, ScalarView<std::int64_t> count,
                              Order order = Order::ascending) {
  detail::set_operation(&queue, detail::SetOperation::differ, {detail::readable(a), b, out},
                        count.view(), order);
}

}  // namespace kiln
