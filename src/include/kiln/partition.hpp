// A stable partition in one pass.
#pragma once

#include <kiln/order.hpp>

namespace kiln {
namespace detail {
KILN_API void partition(Queue* queue, Range values, Range flags, Range selected, Range rejected,
                        Range count);
}

template <class T>
struct Partition {
  DeviceVec<T> selected;
  DeviceVec<T> rejected;
};

/// The elements whose flag is set, and the others, each in their order.
template <detail::Vector Values, class T = detail::ElementOf<Values>>
[[nodiscard]] Partition<T> partition(const Values& values, View<const bool> flags) {
  Partition<T> parts{detail::like(values, values.size()), detail::like(values, values.size())};
  DeviceScalar<std::int64_t> count(values.device());
  detail::partition(nullptr, detail::readable(values), flags, parts.selected.view(),
                    parts.rejected.view(), count.view());
  const auto selected = static_cast<std::size_t>(count.to_host());
  return {detail::trimmed(std::move(parts.selected), selected),
          detail::trimmed(std::move(parts.rejected), values.size() - selected)};
}
/// Both outputs are as long as the input. `count` says how many elements are selected.
template <detail::Vector Values>
void partition(Queue& queue, const Values& values, View<const bool> flags,
               detail::Output<Values> selected, detail::Output<Values> rejected,
               ScalarView<std::int64_t> count) {
  detail::partition(&queue, detail::readable(values), flags, selected, rejected, count.view());
}

}  // namespace kiln
