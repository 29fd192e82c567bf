#pragma once

#include <kiln/kernel.hpp>
#include <kiln/scalar.hpp>

namespace kiln {
namespace detail {

enum class ArgumentKind : std::uint8_t {
  value,
  read,
  write,
  read_scalar,
  write_scalar,
  matrix,
  table,
  absent
};

struct RawArgument {
  ArgumentKind kind = ArgumentKind::value;
  Range range;  ///< For a matrix or table, `data` points at the runtime's description of it.
  std::uint64_t bits = 0;  ///< A host value, or the key type of a table.
  std::int8_t excess = 0;  ///< As in `Scalar`.
};

/// In place of a scan's initial value: the identity of its fold.
struct Absent {
  Type type;
};

/// Where each segment starts, and then where the last one ends: a vector or view of 32- or 64-bit
/// integers, which it borrows.
struct Offsets {
  template <class Vector, class T = typename Vector::value_type>
    requires Same<T, std::int32_t, std::int64_t> &&
             std::is_convertible_v<const Vector&, View<const T>>
  Offsets(const Vector& vector) : range(View<const T>(vector)) {}

  Range range;
};

}  // namespace detail

/// One argument of `dispatch`, with its type erased. Vectors, views, numbers, device scalars,
/// matrices and hash tables all convert to it. It borrows what it was made from.
class Argument {
 public:
  template <class T>
  Argument(View<T> view) : Argument(std::is_const_v<T> ? Kind::read : Kind::write, view) {}
  template <class T>
  Argument(DeviceVec<T>& vector) : Argument(vector.view()) {}
  template <class T>
  Argument(const DeviceVec<T>& vector) : Argument(vector.view()) {}
  template <class T>
  Argument(DeviceScalar<T>& scalar) : Argument(Kind::write_scalar, scalar.view()) {}
  template <class T>
  Argument(const DeviceScalar<T>& scalar) : Argument(Kind::read_scalar, scalar.view()) {}
  template <class T>
  Argument(ScalarView<T> scalar)
      : Argument(std::is_const_v<T> ? Kind::read_scalar : Kind::write_scalar, scalar.view()) {}
  template <Element T>
  Argument(T value) : Argument(Kind::value, {nullptr, 0, type_of<T>, {}}, detail::bits_of(value)) {}
  template <class T>
  Argument(const Scalar<T>& scalar)
      : Argument(scalar.on_device ? Argument(*scalar.on_device) : Argument(scalar.value)) {
    raw_.excess = scalar.excess;
  }
  Argument(const detail::Offsets& offsets) : Argument(Kind::read, offsets.range) {}
  Argument(detail::Absent absent) : Argument(Kind::absent, {nullptr, 0, absent.type, {}}) {}

 private:
  friend struct detail::Access;
  template <class T>
  friend class SparseMatrix;
  template <class K, class V>
  friend class HashMap;

  using Kind = detail::ArgumentKind;
  Argument(Kind kind, detail::Range range, std::uint64_t bits = 0) : raw_{kind, range, bits} {}

  detail::RawArgument raw_;
};

}  // namespace kiln
