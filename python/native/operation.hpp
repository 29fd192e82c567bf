// Sorts, hash tables, matrices and solvers. The package's Python checks their arguments' shapes.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <deque>

#include "python/native/call.hpp"
#include "python/native/containers.hpp"

namespace kiln::python {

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
    const bool is_first = object.is(first_) && !is_written;
    const Array& array =
        is_first ? arrays_[0] : arrays_.emplace_back(import_array(object, name, is_written));
    if (std::ranges::count(types, int(array.range.type)) == 0) {
      std::string wanted;
      for (const int type : types)
        wanted += detail::text_of(wanted.empty() ? "" : " or ", Type(type));
      wrong_type("'", name, "' must be ", wanted, ", not ", array.range.type);
    }
    return nb::make_tuple(call.use(array, name, is_written), tuple_of(array.shape()));
  }

  template <class Work>
  void run(Work work, bool has_table = false) {
    call.run(true, has_table, [&] { work(call.queue()); });
  }

 private:
  std::string name_;
  nb::object first_;
  std::deque<Array> arrays_;

 public:
  Call call;
  bool may_fault = false;  ///< It then waits for its work, so that this call raises the error.
};

void bind_order(nb::class_<Operation>& operation);
void bind_tables(nb::module_& module, nb::class_<Operation>& operation);
void bind_matrices(nb::module_& module, nb::class_<Operation>& operation);
void bind_algebra(nb::module_& module);
void bind_preconditioners(nb::module_& module);
void bind_solvers(nb::module_& module);
/// In a build without MPI it binds nothing.
void bind_mpi(nb::module_& module);

}  // namespace kiln::python
