// Arrays of any library, by way of DLPack.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <kiln/memory.hpp>
#include <span>

#include "python/native/gil.hpp"
#include "runtime/fail.hpp"

namespace kiln::python {

namespace nb = nanobind;
using detail::Range;
using Shape = std::span<const std::int64_t>;

/// The members of a `Library` of kiln/_arrays.py.
struct Library {
  nb::object export_array, empty, address, adopt, stream, stream_owner, note_write;
  bool is_writable;
};

struct Array {
  nb::ndarray<nb::ro> held;
  nb::handle object;
  const Library* library = nullptr;
  Range range;
  bool is_writable = false;

  Shape shape() const { return {held.shape_ptr(), held.ndim()}; }
  /// In elements. CuPy divides a negative stride of bytes as if it had no sign, which this undoes.
  std::int64_t stride(std::size_t axis) const {
    return std::int64_t(std::uint64_t(held.stride(axis)) * held.itemsize()) /
           std::int64_t(held.itemsize());
  }
};

/// Throws unless it is of a type and on a device that kiln has.
Array import_strided(nb::handle object, const char* name);
/// The same, and it must be contiguous.
Array import_array(nb::handle object, const char* name, bool is_written = false);

/// An array that owns the buffer, for a library's `from_dlpack`.
nb::object export_buffer(detail::Buffer buffer, Shape shape, Type type);

nb::tuple tuple_of(Shape shape);

template <class... Parts>
[[noreturn]] void wrong_type(const Parts&... parts) {
  throw nb::type_error(detail::text_of(parts...).c_str());
}
template <class... Parts>
[[noreturn]] void wrong_value(const Parts&... parts) {
  throw nb::value_error(detail::text_of(parts...).c_str());
}

/// A Python number as a value of that type. With `wraps`, any integer will do.
std::uint64_t bits_of_number(nb::handle number, Type type, const char* name, bool wraps = false);

}  // namespace kiln::python
