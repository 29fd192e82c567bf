// How a replay knows an operation again: see kiln/_lazy/replay.py.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <vector>

#include "python/native/arrays.hpp"

namespace kiln::python {

inline nb::handle interned(const char* text) { return PyUnicode_InternFromString(text); }

/// A `Vocabulary`, and the names of the attributes that every operation reads.
struct Vocabulary {
  nb::object proxy, dtype, number, ndarray, recorder_slot, roles, passes_numbers, recorded_call;
  nb::handle recorder = interned("recorder"), position = interned("position"),
             next = interned("next"), kind = interned("kind"), fields = interned("fields"),
             gives = interned("gives"), declines = interned("declines");
};
inline const Vocabulary* vocabulary = nullptr;

inline bool is_instance(nb::handle value, nb::handle type) {
  return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

/// The memory of a contiguous NumPy array or scalar.
class Contents {
 public:
  explicit Contents(nb::handle value) {
    if (PyObject_GetBuffer(value.ptr(), &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0)
      PyErr_Clear();
  }
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;
  ~Contents() { PyBuffer_Release(&view); }

  /// Whether `np.full` could have made it.
  bool is_constant() const {
    const auto* bytes = static_cast<const char*>(view.buf);
    return view.len > 0 && std::memcmp(bytes, bytes + view.itemsize, view.len - view.itemsize) == 0;
  }

  /// Whether `np.arange` could have made it, from a length alone.
  bool counts() const {
    if (view.len == 0 || std::string_view(view.format) != "l") return false;
    constexpr std::int64_t block = 64;  // Of a fixed length, so that its loop is vectorised.
    const std::span values(static_cast<const std::int64_t*>(view.buf), view.len / view.itemsize);
    std::int64_t differences = 0;
    std::int64_t k = 0;
    for (; k + block <= std::ssize(values) && differences == 0; k += block) {
      for (std::int64_t j = 0; j < block; ++j) differences |= values[k + j] ^ (k + j);
    }
    for (; k < std::ssize(values) && differences == 0; ++k) differences |= values[k] ^ k;
    return differences == 0;
  }

  Py_buffer view{};
};

/// Bytes that are equal for two operations only if recording them would do the same. Whatever is
/// known by its address must be kept alive beside the key.
class Key {
 public:
  /// It knows the stand-ins of a replay, or else the arrays of a recorder that gives a lesson.
  explicit Key(std::span<const nb::object> stand_ins, nb::handle recorder = {})
      : stand_ins_(stand_ins), recorder_(recorder) {
    bytes_.reserve(128);
  }

  template <class... Words>
  bool put(char tag, Words... words) {
    bytes_ += tag;
    (bytes_.append(reinterpret_cast<const char*>(&words), sizeof(Words)), ...);
    return true;
  }

  /// False if an argument has no key. The places of the numbers that are not part of it are added
  /// to `passed`.
  bool put_operation(nb::handle function, const nb::tuple& args, nb::handle keywords,
                     std::vector<std::size_t>& passed) {
    put('f', address_of(function));
    const bool passes = PySet_Contains(vocabulary->passes_numbers.ptr(), function.ptr()) == 1;
    for (std::size_t k = 0; k < args.size(); ++k) {
      if (passes && put_kind_of_number(args[k])) passed.push_back(k);
      else if (!put_value(args[k])) return false;
    }
    if (!keywords) return true;
    for (const auto [name, value] : nb::borrow<nb::dict>(keywords)) {
      if (!put('k') || !put_value(name) || !put_value(value)) return false;
    }
    return true;
  }

  bool put_value(nb::handle value, int depth = 0) {
    PyObject* object = value.ptr();
    if (is_instance(value, vocabulary->proxy)) {
      ++proxies;
      for (std::size_t k = stand_ins_.size(); k-- > 0;) {
        if (stand_ins_[k].is(value)) return put('p', int(k));
      }
      return recorder_ && nb::getattr(value, vocabulary->recorder).is(recorder_) &&
             put('p', nb::cast<int>(nb::getattr(value, vocabulary->position)));
    }
    if (PyFloat_CheckExact(object)) return put('d', PyFloat_AsDouble(object));
    if (std::int64_t whole = 0; PyLong_CheckExact(object))
      return nb::try_cast(value, whole) && put('i', whole);
    if (value.is_none() || object == Py_Ellipsis || PyBool_Check(object) || PyType_Check(object) ||
        is_instance(value, vocabulary->dtype))
      return put('o', address_of(value));
    if (PyUnicode_CheckExact(object))
      return PyUnicode_IS_ASCII(object) &&
             put_bytes(PyUnicode_DATA(object), PyUnicode_GET_LENGTH(object));
    if (PySlice_Check(object)) {
      const auto* slice = reinterpret_cast<PySliceObject*>(object);
      const int before = proxies;
      return put(':') && put_value(slice->start) && put_value(slice->stop) &&
             put_value(slice->step) && proxies == before;
    }
    if (PyTuple_CheckExact(object) || PyList_CheckExact(object)) {
      const std::span items(PySequence_Fast_ITEMS(object), PySequence_Fast_GET_SIZE(object));
      return depth < most_depth && items.size() <= most_items &&
             put(PyList_CheckExact(object) ? '[' : '(', items.size()) &&
             std::all_of(
                 items.begin(), items.end(),
                 [&](PyObject* item) { return put_value(item, depth + 1); });
    }
    return (is_instance(value, vocabulary->number) || value.type().is(vocabulary->ndarray)) &&
           put_contents(value);
  }

  nb::bytes bytes() const { return nb::bytes(bytes_.data(), bytes_.size()); }

  int proxies = 0;

 private:
  static constexpr int most_depth = 4;
  static constexpr std::size_t most_items = 64;
  static constexpr Py_ssize_t most_bytes = 4096;

  static std::uintptr_t address_of(nb::handle object) {
    return reinterpret_cast<std::uintptr_t>(object.ptr());
  }

  /// An integer's sign and length decide which types it fits.
  bool put_kind_of_number(nb::handle value) {
    if (PyFloat_CheckExact(value.ptr()) || is_instance(value, vocabulary->number))
      return put('n', address_of(value.type()));
    std::int64_t whole = 0;
    return PyLong_CheckExact(value.ptr()) && nb::try_cast(value, whole) &&
           put(whole < 0 ? '-' : '+', char(std::bit_width(std::uint64_t(std::max(whole, ~whole)))));
  }

  bool put_bytes(const void* data, Py_ssize_t size) {
    if (size > most_bytes) return false;
    put('b', size);
    bytes_.append(static_cast<const char*>(data), size);
    return true;
  }

  /// Of one of NumPy's scalars, or of an array that is a formula.
  bool put_contents(nb::handle value) {
    const Contents contents(value);
    const Py_buffer& view = contents.view;
    const bool is_constant = contents.is_constant();
    return (is_constant || contents.counts()) && put('a', address_of(value.type()), is_constant) &&
           put_bytes(view.format, Py_ssize_t(std::strlen(view.format))) &&
           put_bytes(view.shape, view.ndim * Py_ssize_t(sizeof(Py_ssize_t))) &&
           put_bytes(view.buf, view.itemsize);
  }

  std::span<const nb::object> stand_ins_;
  nb::handle recorder_;
  std::string bytes_;
};

}  // namespace kiln::python
