// Sorts, merges, set operations, partitions and joins: see kiln/_sort.py and kiln/_merge.py.
#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include <kiln/join.hpp>
#include <kiln/merge.hpp>
#include <kiln/partition.hpp>
#include <kiln/sort.hpp>

#include "python/native/operation.hpp"
#include "runtime/step.hpp"

namespace kiln::python {
namespace {

using Lists = std::array<Range, 3>;
/// Each field's keys, and whether they descend.
using Key = std::vector<std::pair<Range, bool>>;

Fields fields_of(const Key& key) {
  Fields fields;
  for (const auto& [range, descends] : key) fields.push_back({range, Order(descends), false});
  return fields;
}

detail::MergeLists lists_of(const Lists& lists) { return {lists[0], lists[1], lists[2]}; }

/// Runs `work(queue, count)`, and waits for that count.
template <class Work>
std::int64_t counted(Operation& self, Work work) {
  const auto made = self.call.make(Shape(), Type::i64);
  const Range count = made.second;
  std::int64_t found = 0;
  self.run([&](Queue* queue) {
    work(queue, count);
    found = detail::read_back(detail::queue_on(queue, count.device, "a count"),
                              static_cast<const std::int64_t*>(count.data));
  });
  return found;
}

void order(Operation& self, const std::string& caller, const Key& key,
           const std::variant<std::monostate, std::int64_t, Range>& parts,
           const std::vector<Range>& sorted, std::optional<std::pair<Range, Range>> values,
           std::optional<Range> indices, std::optional<std::size_t> k, bool is_from_end) {
  std::optional<Segments> segments;
  if (const auto* width = std::get_if<std::int64_t>(&parts)) segments = *width;
  if (const auto* offsets = std::get_if<Range>(&parts)) segments = Segments(*offsets);
  self.may_fault = segments && segments->has_offsets;
  self.run([&](Queue* queue) {
    detail::order(queue, {caller.c_str(), fields_of(key), segments ? &*segments : nullptr, sorted,
                          values ? &values->first : nullptr, values ? &values->second : nullptr,
                          indices ? &*indices : nullptr, k, is_from_end});
  });
}

nb::list join(Operation& self, Range left, Range right, int how) {
  nb::list made;
  const auto allocate = [&](std::size_t pairs) {
    const WithGil locked;
    const auto size = static_cast<std::int64_t>(pairs);
    detail::JoinOutputs outputs;
    for (Range* indices : {&outputs.left, &outputs.right}) {
      if (indices == &outputs.right && !detail::gives_pairs(Join(how))) break;
      auto [array, range] = self.call.make(Shape(&size, 1), Type::i64);
      made.append(array);
      *indices = range;
    }
    return outputs;
  };
  self.run(
      [&](Queue* queue) { detail::join_and_allocate(queue, {left, right, Join(how)}, allocate); });
  return made;
}

}  // namespace

void bind_order(nb::class_<Operation>& operation) {
  const auto maybe = nb::arg().none();
  operation
      .def("order", order, nb::arg(), nb::arg(), maybe, nb::arg(), maybe, maybe, maybe, nb::arg())
      .def("unique",
           [](Operation& self, const Key& key, const std::vector<Range>& distinct) {
             return counted(self, [&](Queue* queue, Range count) {
               detail::unique(queue, fields_of(key), distinct, count);
             });
           })
      .def(
          "merge",
          [](Operation& self, const Lists& keys, const std::optional<Lists>& values,
             bool descends) {
            const detail::MergeLists moved = lists_of(values.value_or(Lists()));
            self.may_fault = true;
            self.run([&](Queue* queue) {
              detail::merge(queue, lists_of(keys), values ? &moved : nullptr, Order(descends));
            });
          },
          nb::arg(), maybe, nb::arg())
      .def("set_operation",
           [](Operation& self, int which, const Lists& keys, bool descends) {
             return counted(self, [&](Queue* queue, Range count) {
               detail::set_operation(queue, detail::SetOperation(which), lists_of(keys), count,
                                     Order(descends));
             });
           })
      .def("partition",
           [](Operation& self, Range values, Range flags, Range selected, Range rejected) {
             return counted(self, [&](Queue* queue, Range count) {
               detail::partition(queue, values, flags, selected, rejected, count);
             });
           })
      .def("join", join);
}

}  // namespace kiln::python
