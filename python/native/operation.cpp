#include "python/native/operation.hpp"

#include <nanobind/stl/pair.h>

namespace kiln::python {

void bind_operations(nb::module_& module) {
  nb::class_<Range>(module, "Range").def_prop_ro("type", [](const Range& range) {
    return int(range.type);
  });
  nb::class_<Operation> operation(module, "Operation");
  operation
      .def(nb::init<nb::handle, const std::string&, std::optional<int>>(), nb::arg().none(),
           nb::arg(), nb::arg() = nb::none())
      .def_prop_ro("device", [](const Operation& self) { return number_of(self.call.device()); })
      .def("take", &Operation::take, nb::arg().none(), nb::arg(), nb::arg(), nb::arg() = false)
      .def("make", [](Operation& self, const std::vector<std::int64_t>& shape,
                      int type) { return self.call.make(Shape(shape), Type(type)); })
      .def("head", [](Operation& self, const nb::object& made, Range range,
                      std::size_t count) { return self.call.head(made, range, count); })
      .def("copy", [](Operation& self, Range from,
                      Range to) { self.run([&](Queue* queue) { detail::copy(queue, from, to); }); })
      .def("clear",
           [](Operation& self, Range range) {
             self.run([&](Queue* queue) { detail::fill(queue, range, 0); });
           })
      .def("wait", [](Operation& self) { self.call.finish(true); })
      .def("give", [](Operation& self, const nb::object& made) { return self.call.give(made); })
      .def("finish", [](Operation& self, const nb::args& made) {
        self.call.finish(self.may_fault);
        nb::list results;
        for (const nb::handle one : made) results.append(self.call.give(nb::borrow(one)));
        return results;
      });
  bind_order(operation);
  bind_tables(module, operation);
  bind_matrices(module, operation);
  bind_algebra(module);
  bind_preconditioners(module);
  bind_solvers(module);
  bind_mpi(module);
}

}  // namespace kiln::python
