// Checks a sort, argsort or top-k, and picks the family that serves it.
#include "families/sort/host/ordering.hpp"

#include "families/top_k/host/plan.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

using abi::i64;

bool is_same_range(const Range& a, const Range& b) {
  return a.data == b.data && a.size == b.size && a.type == b.type && a.device == b.device;
}

skeleton::Segmenting segments_of(const Ordering& ordering, CheckedCall& call) {
  const char* caller = ordering.caller;
  const std::size_t n = ordering.keys[0].range.size;
  if (ordering.segments == nullptr) return rows_of(1, n);
  const auto& [offsets, width, has_offsets] = *ordering.segments;
  if (!has_offsets) {
    if (width < 0 || (n > 0 && (width == 0 || n % width != 0)))
      fail(caller, ": the width is ", width, ", which does not divide the ", n, " keys");
    return rows_of(n > 0 ? n / width : 0, width);
  }
  call.reads("offsets", offsets);
  if (offsets.type != Type::i32) call.of_type(Type::i64);
  if (offsets.size == 0)
    fail(caller, ": 'offsets' is empty; it needs one element more than there are segments");
  if (offsets.size == 1 && n > 0)
    fail(caller, ": the offsets give no segment, but there are ", n, " keys");
  return {offsets.data, int(size_of(offsets.type)), 0, i64(offsets.size) - 1, i64(n), nullptr,
          nullptr};
}

/// The length of each output.
std::size_t result_size(const Ordering& ordering, const skeleton::Segmenting& segments) {
  if (!ordering.k) return segments.n;
  if (segments.offsets == nullptr && segments.count > 0 &&
      *ordering.k > std::size_t(segments.width))
    fail(ordering.caller, ": k is ", *ordering.k, " but there are only ", segments.width, " keys",
         ordering.segments != nullptr ? " in a row" : "");
  return top_k_size(segments.count, *ordering.k);
}

/// An output may be exactly its input.
void check_arrays(const Ordering& ordering, CheckedCall& call) {
  const Range& first = ordering.keys[0].range;
  for (std::size_t f = 0; f < ordering.keys.size(); ++f) {
    const Range& keys = ordering.keys[f].range;
    const char* name = f == 0 ? "keys" : "keys of a further field";
    const bool is_in_place =
        !ordering.k && !ordering.sorted.empty() && is_same_range(keys, ordering.sorted[f]);
    (is_in_place ? call.updates(name, keys) : call.reads(name, keys))
        .as_keys()
        .as_long_as("keys", first);
    if (ordering.sorted.empty() || is_in_place) continue;
    call.writes("values", ordering.sorted[f]).of_type(keys.type);
  }
  if (ordering.values != nullptr) {
    const bool is_in_place = is_same_range(*ordering.values, *ordering.moved);
    if (!is_in_place) call.reads("values", *ordering.values).as_long_as("keys", first);
    (is_in_place ? call.updates("values", *ordering.moved) : call.writes("values", *ordering.moved))
        .as_values()
        .as_long_as("keys", first);
  }
  if (ordering.indices != nullptr) {
    call.writes("indices", *ordering.indices).of_type(Type::i64);
    if (!ordering.k) call.as_long_as("keys", first);
    else if (!ordering.sorted.empty()) call.as_long_as("values", ordering.sorted[0]);
  }
}

Sorting sorting_of(const Ordering& ordering) {
  const auto& [keys, order, is_writable] = ordering.keys[0];
  const Range* values = ordering.indices != nullptr ? ordering.indices : ordering.moved;
  return {keys.type,
          keys.size,
          values != nullptr ? size_of(values->type) : 0,
          order,
          {keys.data, ordering.values != nullptr ? ordering.values->data : nullptr},
          {ordering.sorted.empty() ? nullptr : ordering.sorted[0].data,
           values != nullptr ? values->data : nullptr}};
}

}  // namespace

std::size_t top_k_size(std::size_t segments, std::size_t k) {
  if (k > 0 && segments > (std::size_t{1} << 56) / k)
    fail("top_k: ", k, " places for each of ", segments, " segments exceed any memory");
  return segments * k;
}

void check_fields(const char* caller, std::span<const Field> fields, bool are_written) {
  if (fields.empty() || fields.size() > most_key_fields)
    fail(caller, ": a key has 1 to ", most_key_fields, " fields, not ", fields.size());
  if (are_written && !std::ranges::all_of(fields, &Field::is_writable))
    fail(caller, ": a field is const, so it cannot be sorted in place; use argsort and gather");
}

void order_by_key(const Workspace& work, Sorting sorting, const Extent& extent) {
  sorting.length = extent.segments.length;
  sorting.wanted = extent.k > 0 ? extent.k : sorting.n;
  if (extent.is_one_row() && extent.k == 0) return sort_in(work, sorting);
  if (extent.is_one_row() && sorting.length == nullptr) return top_k_in(work, sorting);
  sorting.length = nullptr;
  (work.on_gpu() ? sort_segments_on_gpu : sort_segments_on_cpu)(
      work, {sorting, extent.segments, extent.k});
}

void order(Queue* queue, const Ordering& ordering) {
  check_fields(ordering.caller, ordering.keys, false);
  CheckedCall call(ordering.caller);
  check_arrays(ordering, call);
  Extent extent{segments_of(ordering, call), ordering.k.value_or(0)};
  const std::size_t size = result_size(ordering, extent.segments);
  if (ordering.indices != nullptr && ordering.indices->size != size)
    fail(ordering.caller, ": there are ", ordering.indices->size, " indices, but the result has ",
         size);
  QueueState& on = call.begin(queue, ordering.segments == nullptr);
  if (size == 0) return;
  extent.segments.length = on.length;
  if (extent.segments.offsets != nullptr)
    extent.segments.fault = on.faults().arm(
        ordering.caller, "the offsets must rise from 0 to the number of keys; nothing was sorted");
  with_workspace(on, [&](const Workspace& work) {
    if (ordering.keys.size() == 1 && !ordering.is_from_end)
      order_by_key(work, sorting_of(ordering), extent);
    else order_by_fields(work, ordering, extent);
  });
  if (queue == nullptr && extent.segments.offsets != nullptr) on.wait();
}

}  // namespace kiln::detail
