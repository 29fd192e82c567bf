// Follows a fused function through operations that an earlier call has recorded: see
// kiln/_lazy/replay.py, whose records these read.
#include <nanobind/stl/vector.h>

#include "python/native/containers.hpp"
#include "python/native/key.hpp"
#include "python/native/program.hpp"

namespace kiln::python {
namespace {

nb::object find(nb::handle steps, const nb::bytes& key) {
  return nb::borrow(PyDict_GetItem(steps.ptr(), key.ptr()));
}

/// The key, and the places of the numbers that it leaves out. None if there is no key.
nb::object key_of(nb::handle recorder, nb::handle function, const nb::tuple& args,
                  const nb::dict& keywords) {
  Key key({}, recorder);
  std::vector<std::size_t> passed;
  if (!key.put_operation(function, args, keywords, passed)) return nb::none();
  return nb::make_tuple(key.bytes(), passed);
}

/// An `Ending`.
struct Ending {
  struct Result {
    std::size_t buffer;
    nb::object finish;
  };

  explicit Ending(nb::handle record)
      : program(record.attr("program")),
        leaves(nb::cast<std::vector<std::size_t>>(record.attr("leaves"))),
        slots(nb::cast<std::vector<std::size_t>>(record.attr("slots"))),
        numbers(nb::borrow<nb::list>(nb::object(record.attr("numbers")))) {
    for (const nb::handle one : record.attr("results"))
      results.push_back({nb::cast<std::size_t>(one.attr("buffer")), one.attr("finish")});
  }

  nb::object program;
  std::vector<std::size_t> leaves, slots;
  nb::list numbers;
  std::vector<Result> results;
};

/// The first address of an array, and the one after its last.
std::pair<std::uintptr_t, std::uintptr_t> span_of(const Memory& memory) {
  const auto& held = memory.array.held;
  std::uintptr_t begin = memory.address();
  std::uintptr_t end = begin + held.itemsize();
  for (std::size_t k = 0; k < held.ndim(); ++k)
    (memory.array.stride(k) < 0 ? begin : end) +=
        (held.shape(k) - 1) * memory.array.stride(k) * held.itemsize();
  return {begin, end};
}

/// One call. Its methods take Python's own object too, whose class adds `wake` and `finish`.
class Replay {
 public:
  using Self = nb::pointer_and_handle<Replay>;

  /// The key of the arguments. None unless they are plain values, and arrays of one type and device
  /// that lie apart.
  nb::object admit(const nb::tuple& args, const nb::dict& keywords) {
    memories_.reserve(args.size() + keywords.size());
    Key key(proxies_);
    for (const nb::handle value : args) {
      if (!admit_one(value, key)) return nb::none();
    }
    for (const auto [name, value] : keywords) {
      if (!admit_one(value, key)) return nb::none();
    }
    return memories_.empty() ? nb::object(nb::none()) : key.bytes();
  }

  /// `start` has the steps that make the arguments' stand-ins.
  static nb::object run(Self self, nb::handle function, const nb::tuple& args,
                        const nb::dict& keywords, nb::handle start) {
    Replay& replay = *self.p;
    nb::object result;
    try {
      replay.path_.append(replay.step_ = nb::borrow(start));
      for (const nb::handle step : nb::getattr(start, vocabulary->gives))
        replay.stand_in(self.h, step);
      nb::list given;
      nb::dict named;
      for (const nb::handle value : args) given.append(replay.given(value));
      for (const auto [name, value] : keywords) named[name] = replay.given(value);
      result = call_python(vocabulary->recorded_call, function, given, named);
    } catch (const nb::python_error&) {
      call_python(self.h.attr("finish"), nb::none());  // The writes made until then stay.
      throw;
    }
    if (const nb::object ending = replay.ending_for(result)) {
      replay.proxies_.clear();
      return replay.end(nb::cast<const Ending&>(ending), PyTuple_CheckExact(result.ptr()));
    }
    return call_python(self.h.attr("finish"), result);
  }

  static nb::object ufunc(Self self, nb::handle ufunc, const nb::tuple& operands,
                          nb::handle function) {
    if (nb::object result = self.p->follow(self.h, ufunc, operands, {})) return result;
    return call_python(call_python(self.h.attr("wake")).attr("ufunc"), ufunc, operands, function);
  }

  static nb::object dispatch(Self self, nb::handle function, const nb::tuple& args,
                             const nb::dict& keywords) {
    if (nb::object result = self.p->follow(self.h, function, args, keywords)) return result;
    return call_python(call_python(self.h.attr("wake")).attr("dispatch"), function, args, keywords);
  }

  nb::object library() const { return path_[0].attr("library"); }

  /// The arrays, the stand-ins, the steps taken and the numbers passed. It follows no further.
  nb::tuple leave() {
    nb::list arrays;
    for (const Memory& memory : memories_) arrays.append(memory.object);
    step_.reset();
    return nb::make_tuple(arrays, std::exchange(proxies_, {}), path_, numbers_);
  }

 private:
  static constexpr std::size_t most_arrays = 64;
  enum class Role : std::uint8_t { plain, array, tuple, other };

  static Role role_of(nb::handle value) {
    const nb::object role =
        or_sleep_at_exit([&] { return nb::object(vocabulary->roles[value.type()]); });
    return Role(nb::cast<int>(role));
  }

  bool admit_one(nb::handle value, Key& key) {
    switch (role_of(value)) {
      case Role::plain: return true;
      case Role::other: return false;
      case Role::tuple:
        for (const nb::handle item : nb::borrow<nb::tuple>(value)) {
          if (role_of(item) != Role::plain) return false;
        }
        return true;
      case Role::array: break;
    }
    try {
      memories_.emplace_back(value, "an argument");
    } catch (const nb::builtin_exception&) {
      return false;
    }
    const Array& array = memories_.back().array;
    key.put('a', reinterpret_cast<std::uintptr_t>(value.type().ptr()), array.range.type,
            number_of(array.range.device), array.is_writable);
    for (std::size_t k = 0; k < array.held.ndim(); ++k)
      key.put('x', array.held.shape(k), array.stride(k));
    const auto own = span_of(memories_.back());
    return array.range.size > 0 && memories_.size() <= most_arrays &&
           array.library == memories_[0].array.library &&
           std::none_of(memories_.begin(), memories_.end() - 1, [&](const Memory& other) {
             const auto [begin, end] = span_of(other);
             return begin < own.second && own.first < end;
           });
  }

  nb::handle given(nb::handle value) const {
    for (std::size_t k = 0; k < memories_.size(); ++k) {
      if (memories_[k].object.is(value)) return proxies_[k];
    }
    return value;
  }

  nb::object stand_in(nb::handle self, nb::handle step) {
    const nb::object kind = nb::getattr(step, vocabulary->kind);
    nb::object proxy =
        nb::steal(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(kind.ptr()), 0));
    if (!proxy) throw nb::python_error();
    const auto fill = [&](nb::handle slot, nb::handle value) {
      if (Py_TYPE(slot.ptr())->tp_descr_set(slot.ptr(), proxy.ptr(), value.ptr()) != 0)
        throw nb::python_error();
    };
    fill(vocabulary->recorder_slot, self);
    for (const auto [slot, value] : nb::borrow<nb::dict>(nb::getattr(step, vocabulary->fields)))
      fill(slot, value);
    proxies_.push_back(proxy);
    return proxy;
  }

  /// Null if no earlier call did this next.
  nb::object follow(nb::handle self, nb::handle function, const nb::tuple& args,
                    nb::handle keywords) {
    Key key(proxies_);
    passed_.clear();
    if (!step_ || !key.put_operation(function, args, keywords, passed_)) return {};
    const nb::object step = find(nb::getattr(step_, vocabulary->next), key.bytes());
    if (!step) return {};
    const nb::object declines = nb::getattr(step, vocabulary->declines);
    if (!declines.is_none() && nb::bool_(call_python(declines))) return {};
    path_.append(step_ = step);
    for (const std::size_t place : passed_) numbers_.append(args[place]);
    if (!nb::getattr(step, vocabulary->kind).is_none()) return stand_in(self, step);
    const nb::object position = nb::getattr(step, vocabulary->position);
    return position.is_none() ? nb::getattr(step, vocabulary->gives)
                              : proxies_.at(nb::cast<std::size_t>(position));
  }

  /// Null also if a stand-in has escaped: something other than the result still refers to it.
  nb::object ending_for(nb::handle result) const {
    Key key(proxies_);
    std::vector<std::size_t> none;
    if (!step_ || !key.put_operation(nb::none(), nb::make_tuple(result), {}, none)) return {};
    Py_ssize_t references = PyTuple_CheckExact(result.ptr()) ? Py_REFCNT(result.ptr()) - 1 : 0;
    for (const nb::object& proxy : proxies_) references += Py_REFCNT(proxy.ptr()) - 1;
    if (references != key.proxies) return {};
    return find(nb::getattr(step_, vocabulary->next), key.bytes());
  }

  nb::object end(const Ending& ending, bool is_tuple) const {
    const auto numbers = nb::steal<nb::list>(PySequence_List(ending.numbers.ptr()));
    for (std::size_t k = 0; k < ending.slots.size(); ++k) numbers[ending.slots[k]] = numbers_[k];
    std::vector<const Memory*> leaves;
    leaves.reserve(ending.leaves.size());
    for (const std::size_t leaf : ending.leaves) leaves.push_back(&memories_[leaf]);
    const auto made = nb::cast<const Program&>(ending.program).run(memories_[0], leaves, numbers);
    nb::list results;
    for (const auto& [buffer, finish] : ending.results) {
      const nb::object& array =
          buffer < memories_.size() ? memories_[buffer].object : made[buffer - memories_.size()];
      results.append(finish.is_none() ? array : call_python(finish, memories_[0].object, array));
    }
    if (is_tuple) return nb::tuple(results);
    return results.empty() ? nb::object(nb::none()) : results[0];
  }

  std::vector<Memory> memories_;
  std::vector<nb::object> proxies_;
  std::vector<std::size_t> passed_;
  nb::object step_;
  nb::list path_, numbers_;
};

}  // namespace

void bind_replays(nb::module_& module) {
  module.def("set_vocabulary", [](nb::handle given) {
    vocabulary = new Vocabulary{given.attr("proxy"),          given.attr("dtype"),
                                given.attr("number"),         given.attr("ndarray"),
                                given.attr("recorder_slot"),  given.attr("roles"),
                                given.attr("passes_numbers"), given.attr("recorded_call")};
  });
  module.def("is_constant", [](nb::handle array) { return Contents(array).is_constant(); });
  module.def("counts", [](nb::handle array) { return Contents(array).counts(); });
  module.def("key_of", key_of, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  nb::class_<Ending>(module, "Ending").def(nb::init<nb::handle>());
  nb::class_<Replay>(module, "Replay")
      .def(nb::init<>())
      .def("admit", &Replay::admit)
      .def("run", Replay::run)
      .def("ufunc", Replay::ufunc)
      .def("dispatch", Replay::dispatch)
      .def_prop_ro("library", &Replay::library)
      .def("leave", &Replay::leave);
}

}  // namespace kiln::python
