// Sorts, hash tables, matrices and solvers. The package's Python checks their arguments' shapes.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>
#include <kiln/matrix_market.hpp>
#include <kiln/sort.hpp>

#include "families/spmv/host/choice.hpp"
#include "python/native/call.hpp"
#include "python/native/containers.hpp"
#include "runtime/row_launch.hpp"
#include "solvers/any_solver.hpp"

namespace kiln::python {
namespace {

using detail::Access;
using detail::ArgumentKind;

/// A call that Python code puts together. It holds the arrays that it takes.
class Operation {
 public:
  Operation(nb::handle first, const std::string& name, std::optional<int> home)
      : name_(name),
        first_(nb::borrow(first)),
        arrays_{import_array(first, name.c_str())},
        call(arrays_[0], name_.c_str(), home ? std::optional(device_from(*home)) : std::nullopt) {}

  /// Its range and shape.
  nb::tuple take(nb::handle object, const char* name, const std::vector<int>& types,
                 bool is_written) {
    const Array& array = arrays_.emplace_back(import_array(object, name, is_written));
    if (std::ranges::count(types, int(array.range.type)) == 0) {
      std::string wanted;
      for (const int type : types) wanted += detail::join(wanted.empty() ? "" : " or ", Type(type));
      wrong_type("'", name, "' must be ", wanted, ", not ", array.range.type);
    }
    return nb::make_tuple(call.use(array, name, is_written), tuple_of(array.shape()));
  }

  template <class Work>
  void run(Work work, bool has_table = false) {
    call.run(true, has_table, [&] { work(&call.queue()); });
  }

 private:
  std::string name_;
  nb::object first_;
  std::deque<Array> arrays_;

 public:
  Call call;
};

struct Solver {
  detail::AnySolver solver;
  bool is_busy = false;
};

void bind_sorts(nb::class_<Operation>& operation) {
  operation
      .def("copy", [](Operation& self, Range from,
                      Range to) { self.run([&](Queue* queue) { detail::copy(queue, from, to); }); })
      .def("clear",
           [](Operation& self, Range range) {
             self.run([&](Queue* queue) { detail::fill(queue, range, 0); });
           })
      .def(
          "sort",
          [](Operation& self, Range keys, std::optional<Range> values, bool descending) {
            self.run([&](Queue* queue) {
              detail::sort(queue, keys, values ? &*values : nullptr, Order(descending));
            });
          },
          nb::arg(), nb::arg().none(), nb::arg())
      .def("argsort",
           [](Operation& self, Range keys, Range indices, bool descending) {
             self.run(
                 [&](Queue* queue) { detail::argsort(queue, keys, indices, Order(descending)); });
           })
      .def("top_k", [](Operation& self, Range keys, Range values, Range indices, bool descending) {
        self.run(
            [&](Queue* queue) { detail::top_k(queue, keys, values, indices, Order(descending)); });
      });
}

template <class Work>
auto in_turn(Work work) {
  const nb::gil_scoped_release released;
  const std::lock_guard lock(Call::tables_mutex);
  return work();
}

void bind_tables(nb::module_& module, nb::class_<Operation>& operation) {
  nb::class_<Table>(module, "Table")
      .def("__init__",
           [](Table* self, int key, int value, int device) {
             new (self) Table{{Type(key), Type(value), {}, device_from(device)}, Type(key)};
           })
      .def("__len__", [](const Table& self) { return in_turn([&] { return self.core.size(); }); })
      .def("_reserve",
           [](Table& self, std::size_t count) { in_turn([&] { self.core.reserve(count); }); })
      .def("_clear", [](Table& self) { in_turn([&] { self.core.clear(nullptr); }); });
  operation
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
            [&](Queue*) {
              if (table.core.size() != keys.size)
                detail::fail("another thread has changed the table");
              table.core.extract(keys, values);
            },
            true);
      });
}

template <class T>
detail::SparseCore read_matrix(const std::string& path, Device device,
                               const SparseOptions& options) {
  return {detail::raw_of(read_matrix_market<T>(path)), detail::SparseCore::Arrays::copied, device,
          options};
}

void bind_matrices(nb::module_& module, nb::class_<Operation>& operation) {
  const auto unlocked = nb::call_guard<nb::gil_scoped_release>();
  nb::class_<Matrix>(module, "Matrix")
      .def(
          "__init__",
          [](Matrix* self, std::size_t rows, std::size_t cols, Range offsets, Range columns,
             Range values, int device, bool replaceable) {
            new (self) Matrix{{{rows, cols, offsets, columns, values, 0},
                               detail::SparseCore::Arrays::copied,
                               device_from(device),
                               {.replaceable = replaceable}}};
          },
          unlocked)
      .def(
          "__init__",
          [](Matrix* self, const std::string& path, int type, int device, bool replaceable) {
            const auto read = Type(type) == Type::f32 ? read_matrix<float> : read_matrix<double>;
            new (self) Matrix{read(path, device_from(device), {.replaceable = replaceable})};
          },
          unlocked)
      .def(
          "__init__",
          [](Matrix* self, const Matrix& origin) { new (self) Matrix{origin.core.transposed({})}; },
          unlocked)
      .def_prop_ro("_facts", [](const Matrix& self) {
        const Range operand = self.core.operand();
        return nb::make_tuple(self.core.rows(), self.core.cols(), self.core.nnz(),
                              int(operand.type), number_of(operand.device));
      });
  operation
      .def("multiply",
           [](Operation& self, const Matrix& matrix, Range x, std::size_t columns, Range y) {
             const Argument a = Access::argument(matrix.argument());
             const auto scalar = [&](float value) {
               return y.type == Type::f32 ? Argument(value) : Argument(double(value));
             };
             const Argument arguments[] = {a, Access::argument({ArgumentKind::read, x}),
                                           Access::argument({ArgumentKind::write, y}), scalar(1),
                                           scalar(0)};
             self.run([&](Queue* queue) {
               if (columns != 1) detail::multiply_block(queue, a, x, columns, y);
               else
                 detail::run_row(queue, detail::spmv_kernels(y.type).front(),
                                 detail::Arguments(arguments), false);
             });
           })
      .def("diagonal",
           [](Operation& self, const Matrix& matrix, Range to) {
             self.run([&](Queue* queue) { matrix.core.diagonal(queue, to); });
           })
      .def("replace_values", [](Operation& self, Matrix& matrix, Range values) {
        self.run([&](Queue* queue) { matrix.core.replace_values(queue, values); });
      });
}

void stop_at_signal() {
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void bind_solvers(nb::module_& module) {
  nb::class_<Solver>(module, "Solver")
      .def(
          "__init__",
          [](Solver* self, int method, const Matrix& matrix, double rtol,
             std::int64_t max_iterations, int preconditioner, int restart, int degree,
             bool history) {
            new (self) Solver{
                {SolveMethod(method),
                 Access::argument(matrix.argument()),
                 {rtol, max_iterations, Preconditioner(preconditioner), restart, degree, history}}};
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def("solve", [](Solver& self, Range b, Range x) {
        if (std::exchange(self.is_busy, true))
          detail::fail("another thread is using this Solver; give each its own");
        const std::unique_ptr<bool, void (*)(bool*)> busy(&self.is_busy,
                                                          [](bool* flag) { *flag = false; });
        const SolveResult result =
            (nb::gil_scoped_release(), self.solver.solve(b, x, stop_at_signal));
        return nb::make_tuple(result.iterations, result.residual, int(result.status),
                              result.message, result.history);
      });
}

}  // namespace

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
      .def("finish", [](Operation& self, const nb::args& made) {
        self.call.finish();
        nb::list results;
        for (const nb::handle one : made) results.append(self.call.give(nb::borrow(one)));
        return results;
      });
  bind_sorts(operation);
  bind_tables(module, operation);
  bind_matrices(module, operation);
  bind_solvers(module);
}

}  // namespace kiln::python
