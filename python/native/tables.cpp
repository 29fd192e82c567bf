#include "python/native/operation.hpp"

namespace kiln::python {
namespace {

template <class Work>
auto in_turn(Work work) {
  const WithoutGil released;
  const std::lock_guard lock(Call::tables_mutex);
  return work();
}

}  // namespace

void bind_tables(nb::module_& module, nb::class_<Operation>& operation) {
  nb::class_<Table>(module, "Table")
      .def("__init__",
           [](Table* self, int key, int value, int device) {
             new (self) Table{{Type(key), Type(value), {}, device_from(device)}, Type(key)};
           })
      .def("__len__", [](const Table& self) { return in_turn([&] { return self.core.size(); }); })
      .def("_reserve",
           [](Table& self, std::size_t count) { in_turn([&] { self.core.reserve(count); }); });
  // A fork waits for its turn, so that the child has whole tables and a free mutex.
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") =
          nb::cpp_function([] { Call::tables_mutex.lock(); }, nb::call_guard<WithoutGil>()),
      nb::arg("after_in_parent") = nb::cpp_function([] { Call::tables_mutex.unlock(); }),
      nb::arg("after_in_child") = nb::cpp_function([] { Call::tables_mutex.unlock(); }));
  operation
      .def("clear_table",
           [](Operation& self, Table& table) {
             self.run([&](Queue* queue) { table.core.clear(queue); }, true);
           })
      .def("insert",
           [](Operation& self, Table& table, Range keys, Range values, int how) {
             self.run(
                 [&](Queue* queue) {
                   table.core.insert(queue, keys, values, detail::Insertion(how), nullptr);
                 },
                 true);
           })
      .def("find",
           [](Operation& self, const Table& table, Range keys, nb::handle missing, Range values) {
             const std::uint64_t bits = bits_of_number(missing, values.type, "missing");
             self.run([&](Queue* queue) { table.core.find(queue, keys, &values, bits, nullptr); },
                      true);
           })
      .def("contains",
           [](Operation& self, const Table& table, Range keys, Range found) {
             self.run([&](Queue* queue) { table.core.find(queue, keys, nullptr, 0, &found); },
                      true);
           })
      .def("erase",
           [](Operation& self, Table& table, Range keys) {
             self.run([&](Queue* queue) { table.core.erase(queue, keys); }, true);
           })
      .def("extract", [](Operation& self, const Table& table, Range keys, Range values) {
        self.run(
            [&](Queue* queue) {
              if (table.core.size() != keys.size)
                detail::fail("another thread has changed the table");
              table.core.extract(queue, keys, values);
            },
            true);
      });
}

}  // namespace kiln::python
