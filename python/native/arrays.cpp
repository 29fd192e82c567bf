#include "python/native/arrays.hpp"

#include <unordered_map>
#include <vector>

namespace kiln::python {
namespace {

using Code = nb::dlpack::dtype_code;

using detail::last_type;

nb::dlpack::dtype dtype_of(Type type) {
  const Code code = detail::with_type(type, []<class T>(T) {
    if constexpr (std::is_same_v<T, bool>) return Code::Bool;
    else if constexpr (std::is_integral_v<T>) return std::is_signed_v<T> ? Code::Int : Code::UInt;
    else return std::is_same_v<T, BFloat16> ? Code::Bfloat : Code::Float;
  });
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

Type type_of_array(const nb::ndarray<nb::ro>& array, const char* name) {
  for (int number = 0; number <= static_cast<int>(last_type); ++number) {
    if (dtype_of(static_cast<Type>(number)) == array.dtype()) return static_cast<Type>(number);
  }
  if (array.dtype().code == static_cast<std::uint8_t>(Code::Complex))
    wrong_type("'", name, "' holds complex numbers, which kiln lacks");
  wrong_type("'", name, "' has a dtype that kiln lacks; use floats, integers or bool");
}

Device device_of(const nb::ndarray<nb::ro>& array, const char* name) {
  const int kind = array.device_type();
  if (kind == nb::device::cpu::value || kind == nb::device::cuda_host::value) return Device::cpu();
  if (kind == nb::device::cuda::value || kind == nb::device::cuda_managed::value)
    return Device::cuda(array.device_id());
  wrong_value("'", name, "' is on a device that kiln lacks; use the CPU or CUDA");
}

bool is_contiguous(const nb::ndarray<nb::ro>& array) {
  std::int64_t stride = 1;
  for (std::size_t k = array.ndim(); k-- > 0; stride *= std::int64_t(array.shape(k))) {
    if (array.shape(k) > 1 && array.stride(k) != stride) return array.size() == 0;
  }
  return true;
}

/// Null if the object is no array. Entries are never removed, and keep their types alive.
const Library* library_of(nb::handle object) {
  static auto& known = *new std::unordered_map<PyObject*, Library>;
  if (const auto found = known.find(object.type().ptr()); found != known.end())
    return &found->second;
  const nb::object library =
      call_python(nb::module_::import_("kiln._arrays").attr("library_of"), object);
  if (library.is_none()) return nullptr;
  const Library members{library.attr("export"),     library.attr("empty"),
                        library.attr("address"),    library.attr("adopt"),
                        library.attr("stream"),     library.attr("stream_owner"),
                        library.attr("note_write"), nb::cast<bool>(library.attr("is_writable"))};
  return &known.emplace(object.type().inc_ref().ptr(), members).first->second;
}

}  // namespace

Array import_strided(nb::handle object, const char* name) {
  Array array{{}, object, library_of(object), {}};
  if (array.library == nullptr)
    wrong_type("'", name, "' must be an array, not ", nb::type_name(object.type()).c_str());
  nb::object capsule;
  try {
    capsule = call_python(array.library->export_array, object);
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    wrong_type("'", name, "' cannot be used: ", nb::str(error.value()).c_str());
  }
  if (nb::ndarray<> writable; nb::try_cast(capsule, writable, false)) {
    array.held = nb::ndarray<nb::ro>(writable);
    array.is_writable = array.library->is_writable;
  } else if (!nb::try_cast(capsule, array.held, false)) {
    wrong_type("'", name, "' does not follow the DLPack protocol");
  }
  array.range = {const_cast<void*>(array.held.data()), array.held.size(),
                 type_of_array(array.held, name), device_of(array.held, name)};
  return array;
}

Array import_array(nb::handle object, const char* name, bool is_written) {
  Array array = import_strided(object, name);
  if (is_written && !array.is_writable)
    wrong_value("'", name, "' is written to, but it is read-only");
  if (!is_contiguous(array.held))
    wrong_value(
        "'", name,
        "' is not contiguous: it is transposed, strided or broadcast; pass a contiguous copy");
  return array;
}

nb::object export_buffer(detail::Buffer buffer, Shape shape, Type type) {
  auto* kept = new detail::Buffer(std::move(buffer));
  const nb::capsule owner(
      kept, [](void* ending) noexcept { delete static_cast<detail::Buffer*>(ending); });
  const std::vector<std::size_t> sizes(shape.begin(), shape.end());
  const bool on_gpu = kept->device().backend == Backend::cuda;
  return nb::cast(nb::ndarray<nb::array_api>(
      kept->data(), sizes.size(), sizes.data(), owner, nullptr, dtype_of(type),
      on_gpu ? nb::device::cuda::value : nb::device::cpu::value, kept->device().ordinal));
}

nb::tuple tuple_of(Shape shape) {
  auto result = nb::steal<nb::tuple>(PyTuple_New(std::ssize(shape)));
  for (std::size_t k = 0; k < shape.size(); ++k)
    PyTuple_SetItem(result.ptr(), k, PyLong_FromLong(shape[k]));
  return result;
}

std::uint64_t bits_of_number(nb::handle number, Type type, const char* name, bool wraps) {
  return detail::with_type(type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      if (PyIndex_Check(number.ptr()) == 0)
        wrong_type("'", name, "' must be ", type, ", not a float");
      const nb::int_ whole(number);
      const auto value = static_cast<T>(PyLong_AsUnsignedLongLongMask(whole.ptr()));
      if (!wraps && !whole.equal(nb::int_(+value)))
        wrong_value("'", name, "' is ", nb::str(whole).c_str(), ", which does not fit ", type);
      return detail::bits_of(value);
    } else {
      return detail::bits_of(static_cast<T>(static_cast<double>(nb::float_(number))));
    }
  });
}

}  // namespace kiln::python
