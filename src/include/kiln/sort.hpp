// Stable sorts and the top k, by one key or by several fields. kiln/order.hpp says what a key is,
// and kiln/segmented_sort.hpp has the same within segments.
#pragma once

#include <array>
#include <kiln/order.hpp>
#include <tuple>

namespace kiln {

template <class T>
struct TopK {
  DeviceVec<T> values;
  DeviceVec<std::int64_t> indices;
};

namespace detail {

/// Any sort, argsort or top-k. An output may be exactly its input, unless there is a k.
struct Ordering {
  const char* caller;
  std::span<const Field> keys;
  const Segments* segments = nullptr;
  std::span<const Range> sorted{};  ///< One for each field, or none.
  const Range* values = nullptr;
  const Range* moved = nullptr;  ///< Where the values go.
  const Range* indices = nullptr;
  std::optional<std::size_t> k{};
  /// With a k: the last keys of the sort, from its end. NaNs then come first.
  bool is_from_end = false;
};

KILN_API void order(Queue* queue, const Ordering& ordering);
KILN_API void unique(Queue* queue, std::span<const Field> keys, std::span<const Range> distinct,
                     Range count);
KILN_API void check_fields(const char* caller, std::span<const Field> fields, bool are_written);
/// Throws if the product overflows.
KILN_API std::size_t top_k_size(std::size_t segments, std::size_t k);

/// A key of one field, in the form of one of several.
template <class Keys>
std::array<Field, 1> key_of(const Keys& keys, Order order) {
  return {{{readable(keys), order, false}}};
}
template <class Keys>
std::array<Field, 1> writable_key_of(Keys& keys, Order order) {
  return {{{writable(keys), order, true}}};
}

inline const Range& first_field(const char* caller, std::span<const Field> keys) {
  check_fields(caller, keys, false);
  return keys[0].range;
}

inline void sort(Queue* queue, const char* caller, std::span<const Field> keys,
                 const Segments* segments = nullptr, std::optional<Range> values = {}) {
  check_fields(caller, keys, true);
  Range sorted[most_key_fields];
  for (std::size_t f = 0; f < keys.size(); ++f) sorted[f] = keys[f].range;
  const Range* carried = values ? &*values : nullptr;
  order(queue, {caller, keys, segments, {sorted, keys.size()}, carried, carried});
}

inline void argsort(Queue* queue, const char* caller, std::span<const Field> keys,
                    const Segments* segments, Range indices) {
  order(queue, {.caller = caller, .keys = keys, .segments = segments, .indices = &indices});
}

inline DeviceVec<std::int64_t> argsort(const char* caller, std::span<const Field> keys,
                                       const Segments* segments = nullptr) {
  const Range& first = first_field(caller, keys);
  auto indices = DeviceVec<std::int64_t>::uninitialized(first.size, first.device);
  argsort(nullptr, caller, keys, segments, indices.view());
  return indices;
}

inline void top_k(Queue* queue, const char* caller, std::span<const Field> keys,
                  const Segments* segments, std::size_t k, std::optional<Range> values,
                  Range indices) {
  order(queue, {.caller = caller,
                .keys = keys,
                .segments = segments,
                .sorted = values ? std::span<const Range>(&*values, 1) : std::span<const Range>(),
                .indices = &indices,
                .k = k});
}

}  // namespace detail

/// `keys` and `values` are vectors or views.
template <detail::Sortable Keys>
void sort(Keys&& keys, Order order = Order::ascending) {
  detail::sort(nullptr, "sort", detail::writable_key_of(keys, order));
}
template <detail::Sortable Keys>
void sort(Queue& queue, Keys&& keys, Order order = Order::ascending) {
  detail::sort(&queue, "sort", detail::writable_key_of(keys, order));
}
inline void sort(const Fields& keys) { detail::sort(nullptr, "sort", keys); }
inline void sort(Queue& queue, const Fields& keys) { detail::sort(&queue, "sort", keys); }

/// Sorts the keys, and moves each value with its key. Values have 32 or 64 bits.
template <detail::Sortable Keys, detail::Movable Values>
void sort_by_key(Keys&& keys, Values&& values, Order order = Order::ascending) {
  detail::sort(nullptr, "sort_by_key", detail::writable_key_of(keys, order), nullptr,
               detail::writable(values));
}
template <detail::Sortable Keys, detail::Movable Values>
void sort_by_key(Queue& queue, Keys&& keys, Values&& values, Order order = Order::ascending) {
  detail::sort(&queue, "sort_by_key", detail::writable_key_of(keys, order), nullptr,
               detail::writable(values));
}
template <detail::Movable Values>
void sort_by_key(const Fields& keys, Values&& values) {
  detail::sort(nullptr, "sort_by_key", keys, nullptr, detail::writable(values));
}
template <detail::Movable Values>
void sort_by_key(Queue& queue, const Fields& keys, Values&& values) {
  detail::sort(&queue, "sort_by_key", keys, nullptr, detail::writable(values));
}

/// The indices that would sort the keys: `gather(keys, argsort(keys))` is sorted.
template <detail::Sortable Keys>
[[nodiscard]] DeviceVec<std::int64_t> argsort(const Keys& keys, Order order = Order::ascending) {
  return detail::argsort("argsort", detail::key_of(keys, order));
}
template <detail::Sortable Keys>
void argsort(Queue& queue, const Keys& keys, View<std::int64_t> indices,
             Order order = Order::ascending) {
  detail::argsort(&queue, "argsort", detail::key_of(keys, order), nullptr, indices);
}
[[nodiscard]] inline DeviceVec<std::int64_t> argsort(const Fields& keys) {
  return detail::argsort("argsort", keys);
}
inline void argsort(Queue& queue, const Fields& keys, View<std::int64_t> indices) {
  detail::argsort(&queue, "argsort", keys, nullptr, indices);
}

/// The first k keys of a stable sort, with their indices: by default the largest. If there are
/// fewer keys, all of them.
template <detail::Sortable Keys, class T = typename Keys::value_type>
[[nodiscard]] TopK<T> top_k(const Keys& keys, std::size_t k, Order order = Order::descending) {
  if (k > keys.size()) k = keys.size();
  TopK<T> top{detail::like(keys, k), DeviceVec<std::int64_t>::uninitialized(k, keys.device())};
  detail::top_k(nullptr, "top_k", detail::key_of(keys, order), nullptr, k, top.values.view(),
                top.indices.view());
  return top;
}
/// k is the length of `values` and of `indices`.
template <detail::Sortable Keys>
void top_k(Queue& queue, const Keys& keys, View<typename Keys::value_type> values,
           View<std::int64_t> indices, Order order = Order::descending) {
  detail::top_k(&queue, "top_k", detail::key_of(keys, order), nullptr, values.size(), values,
                indices);
}
/// The indices of the first k records in the order that the fields give.
[[nodiscard]] inline DeviceVec<std::int64_t> top_k(const Fields& keys, std::size_t k) {
  const detail::Range& first = detail::first_field("top_k", keys);
  auto indices =
      DeviceVec<std::int64_t>::uninitialized(k < first.size ? k : first.size, first.device);
  detail::top_k(nullptr, "top_k", keys, nullptr, indices.size(), {}, indices.view());
  return indices;
}
inline void top_k(Queue& queue, const Fields& keys, View<std::int64_t> indices) {
  detail::top_k(&queue, "top_k", keys, nullptr, indices.size(), {}, indices);
}

/// The first record of each run of equal ones, field by field, as in `unique(std::tie(a, b))`.
template <detail::Sortable... Keys>
[[nodiscard]] std::tuple<DeviceVec<detail::ElementOf<Keys>>...> unique(
    const std::tuple<Keys...>& keys) {
  const auto distinct_of = [](const auto&... fields) {
    std::tuple whole{detail::like(fields, fields.size())...};
    DeviceScalar<std::int64_t> count(std::get<0>(whole).device());
    const auto trimmed = [&](auto&... outputs) {
      detail::unique(nullptr, Fields{ascending(fields)...},
                     std::array{detail::writable(outputs)...}, count.view());
      const auto size = static_cast<std::size_t>(count.to_host());
      return std::tuple{detail::trimmed(std::move(outputs), size)...};
    };
    return std::apply(trimmed, whole);
  };
  return std::apply(distinct_of, keys);
}
/// Each output is as long as the keys, and `count` says how much is written.
template <detail::Sortable... Keys, detail::Sortable... Outputs>
void unique(Queue& queue, const std::tuple<Keys...>& keys, const std::tuple<Outputs...>& distinct,
            ScalarView<std::int64_t> count) {
  const auto fields = [](const auto&... each) { return Fields{ascending(each)...}; };
  const auto ranges = [](auto&... each) { return std::array{detail::writable(each)...}; };
  detail::unique(&queue, std::apply(fields, keys), std::apply(ranges, distinct), count.view());
}

}  // namespace kiln
