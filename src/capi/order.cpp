// Sorts, merges and joins.
#include <kiln/join.hpp>
#include <kiln/merge.hpp>
#include <kiln/sort.hpp>

#include "capi/boundary.hpp"
#include "runtime/queue_state.hpp"

using namespace kiln;
using namespace kiln::detail;
using namespace kiln::detail::capi;

namespace {

Order order_from(int order) { return chosen(order, Order::descending, "order"); }

std::array<Field, 1> key_from(const kiln_array& keys, int order) {
  return {{{range_from(keys, "keys"), order_from(order), true}}};
}

std::optional<Range> optional_range(const kiln_array* array, const char* name) {
  return array != nullptr ? std::optional(range_from(*array, name)) : std::nullopt;
}

Segments segments_from(const kiln_segments& segments) {
  if (segments.offsets != nullptr) return Segments(range_from(*segments.offsets, "offsets"));
  return segments.width;
}

MergeLists lists_from(const kiln_array& a, const kiln_array& b, const kiln_array& out) {
  return {range_from(a, "a"), range_from(b, "b"), range_from(out, "out")};
}

}  // namespace

kiln_status kiln_sort(kiln_queue* queue, kiln_array keys, const kiln_array* values, int order) {
  return guarded([&] {
    sort(queue, "sort", key_from(keys, order), nullptr, optional_range(values, "values"));
  });
}

kiln_status kiln_argsort(kiln_queue* queue, kiln_array keys, kiln_array indices, int order) {
  return guarded([&] {
    argsort(queue, "argsort", key_from(keys, order), nullptr, range_from(indices, "indices"));
  });
}

kiln_status kiln_top_k(kiln_queue* queue, kiln_array keys, kiln_array values, kiln_array indices,
                       int order) {
  return guarded([&] {
    top_k(queue, "top_k", key_from(keys, order), nullptr, values.size, range_from(values, "values"),
          range_from(indices, "indices"));
  });
}

kiln_status kiln_segmented_sort(kiln_queue* queue, kiln_array keys, const kiln_array* values,
                                kiln_segments segments, int order) {
  return guarded([&] {
    const Segments parts = segments_from(segments);
    sort(queue, "segmented_sort", key_from(keys, order), &parts, optional_range(values, "values"));
  });
}

kiln_status kiln_segmented_argsort(kiln_queue* queue, kiln_array keys, kiln_segments segments,
                                   kiln_array indices, int order) {
  return guarded([&] {
    const Segments parts = segments_from(segments);
    argsort(queue, "segmented_argsort", key_from(keys, order), &parts,
            range_from(indices, "indices"));
  });
}

kiln_status kiln_segmented_top_k(kiln_queue* queue, kiln_array keys, kiln_segments segments,
                                 size_t k, kiln_array values, kiln_array indices, int order) {
  return guarded([&] {
    const Segments parts = segments_from(segments);
    top_k(queue, "segmented_top_k", key_from(keys, order), &parts, k, range_from(values, "values"),
          range_from(indices, "indices"));
  });
}

kiln_status kiln_argsort_fields(kiln_queue* queue, const kiln_array* fields, const int* orders,
                                size_t count, kiln_array indices) {
  return guarded([&] {
    if (count > most_key_fields)
      fail("argsort: a key has 1 to ", most_key_fields, " fields, not ", count);
    Fields keys;
    for (std::size_t f = 0; f < count; ++f)
      keys.push_back(key_from((&given(fields, "fields"))[f], (&given(orders, "orders"))[f])[0]);
    argsort(queue, "argsort", keys, nullptr, range_from(indices, "indices"));
  });
}

kiln_status kiln_merge(kiln_queue* queue, kiln_array a, kiln_array b, kiln_array out, int order) {
  return guarded([&] { merge(queue, lists_from(a, b, out), nullptr, order_from(order)); });
}

kiln_status kiln_merge_by_key(kiln_queue* queue, kiln_array a, kiln_array a_values, kiln_array b,
                              kiln_array b_values, kiln_array keys, kiln_array values, int order) {
  return guarded([&] {
    const MergeLists moved = lists_from(a_values, b_values, values);
    merge(queue, lists_from(a, b, keys), &moved, order_from(order));
  });
}

kiln_status kiln_join(kiln_queue* queue, kiln_array left, kiln_array right, int how,
                      const kiln_array* left_indices, const kiln_array* right_indices,
                      kiln_array count) {
  return guarded([&] {
    const JoinInputs inputs{range_from(left, "left"), range_from(right, "right"),
                            chosen(how, Join::anti, "how")};
    const JoinOutputs outputs{optional_range(left_indices, "left_indices").value_or(Range{}),
                              optional_range(right_indices, "right_indices")
                                  .value_or(Range{.type = Type::i64, .device = {}})};
    const JoinOutputs* wanted = left_indices != nullptr ? &outputs : nullptr;
    const Range total = range_from(count, "count", {Type::i64});
    const Device device =
        queue != nullptr ? queue->device() : (left.size > 0 ? inputs.left : inputs.right).device;
    if (total.device == device && queue != nullptr) return join_into(queue, inputs, wanted, total);

    DeviceScalar<std::int64_t> found(device);
    join_into(queue, inputs, wanted, found.view());
    try {
      queue_on(queue, device, "join").wait();
    } catch (const Error&) {
      copy(nullptr, found.view(), total);
      throw;
    }
    copy(nullptr, found.view(), total);
  });
}
