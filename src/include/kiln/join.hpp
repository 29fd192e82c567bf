// Joins of two vectors of keys, in any order and with any repeats. The result is indices, by left
// and then by right index. Both zeros match each other, and a NaN matches nothing.
#pragma once

#include <functional>
#include <kiln/order.hpp>

namespace kiln {

enum class Join : std::uint8_t {
  inner,  ///< Every pair of equal keys.
  left,   ///< Those, and each left key without a match beside the right index -1.
  semi,   ///< Each left key that has a match, once. There are no right indices.
  anti,   ///< Each left key that has none. There are no right indices.
};

struct JoinOptions {
  Join how = Join::inner;
  /// If set, a count on the device that shortens the right keys. `Queue::with_length` shortens the
  /// left.
  ScalarView<const std::int64_t> right_length{};
};

struct Joined {
  DeviceVec<std::int64_t> left;
  DeviceVec<std::int64_t> right;
};

namespace detail {

struct JoinInputs {
  Range left;
  Range right;
  Join how;
  Range right_length{};
};

struct JoinOutputs {
  Range left;
  Range right;
};

constexpr bool gives_pairs(Join how) { return how == Join::inner || how == Join::left; }

/// Without outputs it only counts.
KILN_API void join_into(Queue* queue, const JoinInputs& inputs, const JoinOutputs* outputs,
                        Range count);
/// Counts, waits, and then writes to outputs of that length.
KILN_API void join_and_allocate(Queue* queue, const JoinInputs& inputs,
                                const std::function<JoinOutputs(std::size_t)>& allocate);

}  // namespace detail

template <detail::Sortable Keys>
[[nodiscard]] Joined join(const Keys& left, detail::Input<Keys> right, Join how = Join::inner) {
  Joined joined;
  const Device device = left.empty() ? right.device() : left.device();
  detail::join_and_allocate(nullptr, {detail::readable(left), right, how}, [&](std::size_t size) {
    joined = {DeviceVec<std::int64_t>::uninitialized(size, device),
              DeviceVec<std::int64_t>::uninitialized(detail::gives_pairs(how) ? size : 0, device)};
    return detail::JoinOutputs{joined.left.view(), joined.right.view()};
  });
  return joined;
}

/// `count` gets the result's length. If the outputs are shorter than that, the next wait throws.
template <detail::Sortable Keys>
void join(Queue& queue, const Keys& left, detail::Input<Keys> right,
          View<std::int64_t> left_indices, View<std::int64_t> right_indices,
          ScalarView<std::int64_t> count, const JoinOptions& options = {}) {
  const detail::JoinOutputs outputs{left_indices, right_indices};
  detail::join_into(&queue,
                    {detail::readable(left), right, options.how, options.right_length.view()},
                    &outputs, count.view());
}

/// Only the length of the result, which can be far greater than memory.
template <detail::Sortable Keys>
void join_size(Queue& queue, const Keys& left, detail::Input<Keys> right,
               ScalarView<std::int64_t> count, const JoinOptions& options = {}) {
  detail::join_into(&queue,
                    {detail::readable(left), right, options.how, options.right_length.view()},
                    nullptr, count.view());
}

}  // namespace kiln
