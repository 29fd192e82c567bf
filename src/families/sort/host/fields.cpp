// Keys of several fields. Their ranks are joined into words of up to 64 bits, and the records'
// indices are sorted stably by each word in turn, from the least significant. Then the fields are
// gathered.
#include "families/partition/host/plan.hpp"
#include "families/segmented_sort/steps.hpp"
#include "families/sort/host/ordering.hpp"
#include "families/sort/steps.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

using abi::i64;

struct Word {
  skeleton::FieldGroup fields;
  Type type;
};

/// Takes the last word's fields off the key.
Word take_last_word(std::span<const Field>& fields) {
  std::size_t bytes = 0;
  std::size_t first = fields.size();
  while (first > 0 && bytes + size_of(fields[first - 1].range.type) <= 8)
    bytes += size_of(fields[--first].range.type);
  Word word{{}, bytes > 4 ? Type::u64 : bytes > 2 ? Type::u32 : Type::u16};
  for (const Field& field : fields.subspan(first)) {
    word.fields.keys[word.fields.count] = field.range.data;
    word.fields.orders[word.fields.count++] = key_order(field.range.type, field.order);
  }
  fields = fields.first(first);
  return word;
}

void find_indices(Workspace work, const Ordering& ordering, const Extent& extent, i64* result) {
  std::span<const Field> fields = ordering.keys;
  const Order order = ordering.is_from_end ? Order::descending : Order::ascending;
  const skeleton::Segmenting& segments = extent.segments;
  const auto n = std::size_t(segments.n);
  const i64 width = extent.is_one_row() ? 0 : segments.width;
  i64* indices = result;
  for (bool starts = true; !fields.empty(); starts = false) {
    const Word word = take_last_word(fields);
    const bool selects = extent.k > 0 && starts && fields.empty();
    if (extent.k > 0 && starts && !selects) indices = work.take<i64>(n);
    Workspace inner = work;
    void* words = inner.take(n * size_of(word.type));
    inner.step(n, skeleton::JoinFields{word.fields, words, selects ? nullptr : indices,
                                       segments.length, width, int(size_of(word.type)), starts});
    Sorting sorting{word.type, n, sizeof(i64), order, {words, indices}, {words, indices}};
    if (selects) sorting.from.values = sorting.to.keys = nullptr;
    order_by_key(inner, sorting, {segments, selects ? extent.k : 0});
  }
  if (indices != result)
    work.step(segments.count * extent.k,
              skeleton::TakeFirst{segments, indices, result, i64(extent.k)});
}

void gather(Workspace work, const Range& from, const Range& to, const i64* indices,
            const Extent& extent, abi::u64 missing) {
  const skeleton::Segmenting& segments = extent.segments;
  const auto bytes = int(size_of(from.type));
  void* gathered = from.data == to.data ? work.take(to.bytes()) : to.data;
  const i64* length = extent.k > 0 ? nullptr : segments.length;
  work.step(to.size,
            skeleton::GatherSorted{from.data, gathered, indices, length, segments.n,
                                   extent.is_one_row() ? 0 : segments.width,
                                   extent.k > 0 ? i64(extent.k) : segments.width, missing, bytes});
  if (gathered != to.data)
    work.step(to.size, skeleton::MoveRecords{{gathered}, {to.data}, length, bytes, 0, 0});
}

}  // namespace

void order_by_fields(Workspace work, const Ordering& ordering, const Extent& extent) {
  i64* indices = ordering.indices != nullptr ? static_cast<i64*>(ordering.indices->data)
                                             : work.take<i64>(extent.segments.n);
  find_indices(work, ordering, extent, indices);
  for (std::size_t f = 0; f < ordering.sorted.size(); ++f) {
    const Field& field = ordering.keys[f];
    gather(work, field.range, ordering.sorted[f], indices, extent,
           skeleton::last_key(key_order(field.range.type, field.order)));
  }
  if (ordering.values != nullptr)
    gather(work, *ordering.values, *ordering.moved, indices, extent, 0);
}

void unique(Queue* queue, std::span<const Field> keys, std::span<const Range> distinct,
            Range count) {
  check_fields("unique", keys, false);
  if (distinct.size() != keys.size())
    fail("unique: the key has ", keys.size(), " fields, but the output has ", distinct.size());
  const Range& first = keys[0].range;
  CheckedCall call("unique");
  for (std::size_t f = 0; f < keys.size(); ++f) {
    call.reads(f == 0 ? "keys" : "keys of a further field", keys[f].range)
        .as_keys()
        .as_long_as("keys", first);
    call.writes("outputs", distinct[f]).of_type(keys[f].range.type).as_long_as("keys", first);
  }
  with_workspace(call.writes_count(count).begin(queue, true), [&](Workspace work) {
    auto* flags = work.take<abi::u8>(first.size);
    const i64* length = work.queue.length;
    for (const Field& field : keys)
      work.step(first.size,
                skeleton::FlagChanges{field.range.data, key_order(field.range.type, field.order),
                                      flags, length, &field == keys.data()});
    for (std::size_t f = 0; f < keys.size(); ++f)
      partition_in(work, size_of(distinct[f].type),
                   {keys[f].range.data,
                    flags,
                    distinct[f].data,
                    nullptr,
                    static_cast<i64*>(count.data),
                    i64(first.size),
                    length,
                    {},
                    0,
                    0});
  });
}

}  // namespace kiln::detail
